"""cp and mv: naming, flags, streams and path lists."""

import gzip
import itertools
import os
from pathlib import Path

import pytest

import tffs
from tffs.testing.emulator import Fault, seeded_bytes
from tffs.transfer import bandwidth


@pytest.fixture(params=["file-file", "file-gs", "gs-file", "gs-gs"])
def ends(request, place):
    return [place(scheme) for scheme in request.param.split("-")]


@pytest.mark.parametrize(
    "schemes", list(itertools.product(["file", "ram", "gs", "s3"], repeat=2)), ids="-".join
)
def test_a_tree_is_copied_between_any_two_schemes(cli, place, make, tree, schemes):
    source, target = map(place, schemes)
    make(source, "a", "d/é b")
    assert "Copied 2 files" in cli("-m", "cp", "-r", source, f"{target}/x").err
    assert tree(target) == {"x/a": "a", "x/d/é b": "d/é b"}


@pytest.mark.parametrize(
    ("before", "arguments", "added"),
    [
        ([], "-r {s}/src {t}/dst", {"dst/f": "src/f"}),
        (["dst/old"], "-r {s}/src {t}/dst", {"dst/src/f": "src/f"}),
        (["dst2/old"], "-r {s}/src {t}/dst", {"dst/f": "src/f"}),
        ([], "-r {s}/src {t}/dst/", {"dst/src/f": "src/f"}),
        ([], "-r {s}/src {s}/x {t}/dst", {"dst/src/f": "src/f", "dst/x/f": "x/f"}),
        ([], "{s}/a {t}/new", {"new": "a"}),
        (["new/old"], "{s}/a {t}/new", {"new/a": "a"}),
        ([], "{s}/a {t}/new/", {"new/a": "a"}),
        ([], "{s}/a {s}/c {t}/new", {"new/a": "a", "new/c": "c"}),
        ([], "{s}/[a-c] {t}/new", {"new/a": "a", "new/c": "c"}),
    ],
)
def test_x3_one_naming_rule_in_every_direction(cli, ends, make, tree, before, arguments, added):
    source, target = ends
    make(source, "src/f", "x/f", "a", "c")
    make(target, *before)
    cli("cp", *arguments.format(s=source, t=target).split())
    assert tree(target) == {name: name for name in before} | added


@pytest.mark.parametrize("sources", [["x/f", "y/f"], ["**"]])
def test_x3_two_sources_never_collapse_into_one(cli, ends, make, tree, sources):
    source, target = ends
    make(source, "x/f", "y/f")
    result = cli("cp", *(f"{source}/{name}" for name in sources), f"{target}/d/", status=1)
    assert "would both become" in result.err
    assert tree(target) == {}


def test_x3_a_clash_late_in_a_long_list_is_reported(cli, make):
    make("x", *map(str, range(1001)), "z/5")
    assert "would both become out/5" in cli("cp", "x/**", "out", status=1).err
    assert Path("out/5").read_text() == "5"


def test_x3_a_source_that_matches_nothing_does_not_rename_the_other(cli, make, tree):
    make(".", "a")
    assert "No URLs matched: z*" in cli("cp", "z*", "a", "out", status=1).err
    assert tree("out") == {"a": "a"}


def test_without_r_a_folder_is_omitted_with_a_notice(cli, make, tree):
    make("d", "a", "sub/b")
    assert "d/sub: omitting a folder" in cli("cp", "d/*", "out").err
    assert tree("out") == {"a": "a"}


def test_nothing_but_folders_is_a_failure(cli, make):
    make("d", "a")
    assert "did you mean -r?" in cli("cp", "d", "out", status=1).err


def test_a_folder_in_a_files_way_is_a_failure(cli, make):
    make(".", "a", "c", "out/a/x")
    assert "1 failed" in cli("cp", "a", "c", "out", status=1).err


def test_a_literal_name_wins_over_a_wildcard(cli, make, tree):
    make(".", "f[1]", "f1")
    cli("cp", "f[1]", "out/")
    assert tree("out") == {"f[1]": "f[1]"}


@pytest.mark.parametrize("flags", [[], ["-r"]])
def test_a_wildcards_matches_are_not_looked_up_again(cli, gcs, flags):
    gcs.seed("b", [f"d/{n}" for n in range(50)], 10)
    cli("cp", *flags, "gs://b/d/*", "out")
    assert len(os.listdir("out")) == 50
    assert len(gcs.requests()) < 60


def test_no_clobber_keeps_what_is_there_and_succeeds(cli, ends, make, tree):
    source, target = ends
    make(source, "a", "c")
    tffs.write_bytes(f"{target}/a", b"old")
    assert "1 already there" in cli("cp", "-n", f"{source}/*", target).err
    assert tree(target) == {"a": "old", "c": "c"}


@pytest.mark.parametrize(("command", "verb"), [("cp", "copy"), ("mv", "move")])
def test_a_dry_run_changes_nothing(cli, make, command, verb):
    make("d", "a")
    assert cli(command, "-r", "--dry-run", "d", "e").lines == [f"Would {verb} d/a to e/a"]
    assert (os.listdir(), os.listdir("d")) == (["d"], ["a"])


def test_headers_and_metadata_reach_the_object(cli, gcs, make):
    make(".", "a")
    headers = ["-h", "Cache-Control:no-cache, private", "-h", "x-goog-meta-Who: me"]
    flags = ["--content-type=a/b", "--custom-metadata", "k=v", "-s", "nearline"]
    cli(*headers, "cp", *flags, "a", "gs://b")
    found = gcs.resource("b", "a")
    assert (found["cacheControl"], found["contentType"]) == ("no-cache, private", "a/b")
    assert (found["metadata"], found["storageClass"]) == ({"Who": "me", "k": "v"}, "NEARLINE")


def test_if_generation_match_guards_the_target(cli, gcs, make):
    make(".", "a")
    gcs.put("b", "a", b"old")
    cli("cp", "--if-generation-match=0", "a", "gs://b/a", status=1)
    assert gcs.get("b", "a") == b"old"
    cli("cp", "--if-generation-match", gcs.resource("b", "a")["generation"], "a", "gs://b/a")
    assert gcs.get("b", "a") == b"a"


def test_the_billing_project_is_sent(cli, gcs):
    gcs.create_bucket("paid", requester_pays=True)
    gcs.put("paid", "k", b"data")
    assert "-u PROJECT" in cli("cat", "gs://paid/k", status=1).err
    assert cli("-u", "payer", "cat", "gs://paid/k").data == b"data"
    assert cli("cat", "gs://paid/k", "--billing-project=payer").data == b"data"


@pytest.mark.parametrize(
    "arguments", ["cp d/a gs://b", "mv d gs://b", "rsync d gs://b", "cp - gs://b/k", "cp d/a -"]
)
def test_every_byte_counts_against_the_bandwidth_limit(cli, gcs, make, monkeypatch, arguments):
    booked = []
    monkeypatch.setattr(bandwidth, "book", lambda size, rate: booked.append(size / rate) or 0)
    make("d", "a")
    cli(*arguments.split(), "--bandwidth-limit", "2K", stdin=b"a")
    assert sum(booked) == 1 / 2048


def test_streams_go_in_and_come_out_whole(process, gcs):
    data = seeded_bytes("k", (20 << 20) + 1)
    process("cp", "-", "gs://b/k", stdin=data)
    assert process("cp", "gs://b/k", "-").data == data


def test_no_clobber_holds_for_a_stream(cli, gcs):
    gcs.put("b", "k", b"old")
    cli("cp", "-n", "-", "gs://b/k", stdin=b"new")
    assert gcs.get("b", "k") == b"old"


def test_a_gzip_encoded_upload_downloads_as_its_content(cli, gcs):
    cli("cp", "--content-encoding", "gzip", "-", "gs://b/k", stdin=gzip.compress(b"text" * 99))
    cli("cp", "gs://b/*", ".")
    assert Path("k").read_bytes() == b"text" * 99


def test_a_past_version_is_restored(cli, gcs):
    gcs.create_bucket("v", versioned=True)
    cli("cp", "--content-type", "a/b", "-", "gs://v/k", stdin=b"one")
    gcs.put("v", "k", b"two")
    cli("cp", cli("ls", "-a", "gs://v/k").lines[0], "gs://v/k")
    assert (gcs.get("v", "k"), gcs.resource("v", "k")["contentType"]) == (b"one", "a/b")


@pytest.mark.parametrize(
    "text",
    [
        "a b\né\n",
        "a b\r\né\r\n",
        "a b\ré",
        "\ufeffa b\r\né",
        "\n\na b\n \t\n\né\n\n",
        "a b\né\né",
        "a b  \né\t\n",
    ],
)
def test_path_lists_work_as_people_save_them(cli, make, tree, text):
    make(".", "a b", "é", "other")
    cli("cp", "-I", "out", stdin=text.encode())
    assert tree("out") == {"a b": "a b", "é": "é"}


def test_a_list_of_one_path_still_goes_into_a_folder(cli, make, tree):
    make(".", " a ")
    cli("cp", "-I", "out", stdin=b" a \n")
    assert tree("out") == {" a ": " a "}


def test_names_pass_through_in_an_ascii_locale(process, gcs, make):
    make(".", "é")
    make("gs://b", "é")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process("cp", "-I", "out", stdin="\ufeffé".encode(), env=ascii_only)
    assert os.listdir("out") == ["é"]
    assert process("ls", "gs://b", env=ascii_only).lines == ["gs://b/é"]


def test_a_utf16_list_is_refused_with_the_remedy(cli):
    assert "as UTF-8" in cli("cp", "-I", "out", stdin="a\n".encode("utf-16"), status=1).err


def test_c3_a_missing_source_shifts_nothing(cli, make, tree):
    make(".", "z", "a")
    assert "gone" in cli("cp", "z", "gone", "a", "z", "out", status=1).err
    assert tree("out") == {"z": "z", "a": "a"}


def test_mv_moves_a_folder(cli, ends, make, tree):
    source, target = ends
    make(source, "d/a", "d/e/f", "d2")
    cli("mv", f"{source}/d", f"{target}/n")
    assert (tree(source), tree(target)) == ({"d2": "d2"}, {"n/a": "d/a", "n/e/f": "d/e/f"})


def test_mv_n_keeps_the_source_of_what_it_skips(cli, ends, make, tree):
    source, target = ends
    make(source, "a")
    tffs.write_bytes(f"{target}/a", b"old")
    cli("mv", "-n", f"{source}/a", f"{target}/a")
    assert (tree(source), tree(target)) == ({"a": "a"}, {"a": "old"})


@pytest.mark.parametrize("command", ["cp", "mv"])
@pytest.mark.parametrize(
    "paths",
    ["gs://b/d/k gs://b/d/k", "gs://b/d/k gcs://b/d/", "gs://b/d gs://b/d/sub", "d/k link/k"],
)
def test_c1_nothing_goes_onto_or_into_itself(cli, gcs, make, tree, command, paths):
    make("d", "k")
    make("gs://b/d", "k")
    os.symlink("d", "link")
    cli(command, "-r", *paths.split(), status=1)
    assert tree("d") == tree("gs://b/d") == {"k": "k"}


def test_c2_a_move_deletes_only_what_arrived(cli, gcs, make):
    make("gs://b/d", "one", "two", "three")
    gcs.inject(Fault(403, match="/o/d%2Ftwo"))
    assert "d/two" in cli("mv", "gs://b/d", "gs://b/e", status=1).err
    assert gcs.names("b") == ["d/two", "e/one", "e/three"]


@pytest.mark.parametrize("fault", [404, "cut", "corrupt"])
def test_l1_a_failed_download_leaves_the_old_file(cli, gcs, tree, fault):
    gcs.seed("b", ["k"], 1000)
    Path("k").write_text("old")
    gcs.inject(Fault(fault, match="alt=media"))
    cli("cp", "gs://b/k", "k", status=1)
    assert tree(".") == {"k": "old"}


def test_l2_downloads_stay_inside_the_target(cli, gcs, tree):
    for key in ("p/../../x", "p//abs/x", "p/link/x", "p/good"):
        gcs.put("b", key, b"data")
    os.makedirs("top/in/p")
    os.mkdir("outside")
    os.symlink("../../../outside", "top/in/p/link")
    assert "3 failed" in cli("cp", "-r", "gs://b/p", "top/in", status=1).err
    assert tree(".") == {"top/in/p/good": "data"}


def test_l2_a_wildcard_does_not_spill_a_folder_named_dots(cli, gcs, tree):
    gcs.put("b", "p/..", b"data")
    gcs.put("b", "p/good", b"data")
    os.makedirs("top/in")
    cli("cp", "gs://b/p/**", "top/in", status=1)
    assert tree(".") == {"top/in/good": "data"}


def test_l3_a_replaced_file_keeps_its_mode_and_no_tail(cli, gcs):
    gcs.put("b", "k", b"four")
    Path("k").write_text("seven..")
    os.chmod("k", 0o755)
    cli("cp", "gs://b/k", "k")
    assert (Path("k").read_text(), os.stat("k").st_mode & 0o777) == ("four", 0o755)


def test_l4_odd_files_are_reported_and_the_rest_uploaded(cli, gcs, make):
    make("d", "good", os.fsdecode(b"bad\xff"))
    make("outside", "x")
    os.mkfifo("d/fifo")
    for link, to in {"dangling": "none", "loop": "loop", "out": "../outside"}.items():
        os.symlink(to, f"d/{link}")
    result = cli("cp", "-r", "d", "gs://b", status=1)
    assert "4 skipped, 1 failed" in result.err
    assert gcs.names("b") == ["d/good"]


def test_e_skips_links_to_files(cli, make, tree):
    make("d", "a")
    os.symlink("a", "d/link")
    cli("cp", "-re", "d", "e")
    assert tree("e") == {"a": "a"}
