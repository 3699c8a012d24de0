"""cp and mv where sources and targets touch, or one source depends on another."""

import os

import pytest

import tffs
from tffs import errors

on_each_scheme = pytest.mark.parametrize("scheme", ["file", "ram", "gs"])


@pytest.mark.parametrize("command", ["cp", "mv"])
def test_flattening_a_large_folder_never_replaces_one_of_its_files(cli, make, tree, command):
    make("f", "a/z", "z", *(f"m/{number}" for number in range(1001)))
    before = tree("f")
    assert "would both become" in cli(command, "f/**", "f/", status=1).err
    assert tree("f") == before


@pytest.mark.parametrize("command", ["cp", "mv"])
def test_a_large_wildcard_never_replaces_a_match_that_it_has_yet_to_list(cli, gcs, make, command):
    gcs.seed("b", [f"m/{number}" for number in range(1500)], 1)
    make("gs://b", "a/x", "z/x")
    assert "would both become" in cli(command, "gs://b/**", "gs://b/z/", status=1).err
    assert tffs.read_bytes("gs://b/z/x") == b"z/x"
    assert tffs.read_bytes("gs://b/a/x") == b"a/x"


def test_a_long_path_list_never_replaces_a_file_that_it_names_later(cli, make, tree):
    make(".", *(names := ["a/x", *(f"m/{number}" for number in range(1001)), "z/x"]))
    assert (
        "would both become" in cli("cp", "-I", "z", stdin="\n".join(names).encode(), status=1).err
    )
    assert tree("z") == {"x": "z/x"}


def test_a_large_move_that_starts_early_leaves_the_second_of_a_clash(cli, gcs, make):
    gcs.seed("b", [f"in/m/{number}" for number in range(1500)], 1)
    make("gs://b/in", "a/x", "z/x")
    assert "would both become" in cli("mv", "gs://b/in/**", "gs://b/out/", status=1).err
    assert [url for url, _ in tffs.scan("gs://b/in", recursive=True)] == ["gs://b/in/z/x"]
    assert tffs.read_bytes("gs://b/out/x") == b"a/x"
    assert len(list(tffs.scan("gs://b/out"))) == 1501


@on_each_scheme
@pytest.mark.parametrize(
    "targets",
    [["d/a", "n"], ["n/a", "n"], ["n", "n"], ["n", "p"]],
    ids=["into a source", "into a target", "one target", "over a source"],
)
def test_pairs_that_would_lose_a_file_are_refused(place, make, tree, scheme, targets):
    make(root := place(scheme), "p/a", "d/a")
    with pytest.raises(errors.InvalidArgumentError, match="both"):
        tffs.move([f"{root}/p/a", f"{root}/d"], [f"{root}/{name}" for name in targets])
    assert tree(root) == {"p/a": "p/a", "d/a": "d/a"}


@on_each_scheme
def test_a_folders_contents_never_collapse_with_another_source(cli, place, make, tree, scheme):
    make(root := place(scheme), "p/f", "q/f", "q/g")
    assert "would both" in cli("mv", f"{root}/p/.", f"{root}/q/f", f"{root}/o/", status=1).err
    cli("mv", f"{root}/p/.", f"{root}/q/g", f"{root}/o/")
    assert tree(root) == {"o/f": "p/f", "o/g": "q/g", "q/f": "q/f"}


def test_a_folders_contents_are_not_copied_among_sources_yet_unseen(cli, make, tree):
    make("x", *map(str, range(1001)))
    make("p", "5")
    assert "by itself" in cli("cp", "-r", "x/*", "p/.", "out/", status=1).err
    assert tree("out") == tree("x")


def test_the_target_may_be_among_the_matches(cli, make, tree):
    make(".", "a", "box/b")
    assert "into itself" in cli("mv", "*", "box/", status=1).err
    assert tree("box") == {"a": "a", "b": "box/b"}


@on_each_scheme
@pytest.mark.parametrize("command", [["cp", "-r"], ["mv"], ["rsync", "-r"]], ids=" ".join)
def test_a_final_dot_means_the_contents(cli, place, make, tree, scheme, command):
    make(root := place(scheme), "d/a", "d/e/b")
    cli(*command, f"{root}/d/.", f"{root}/new")
    assert tree(f"{root}/new") == {"a": "d/a", "e/b": "d/e/b"}
    assert bool(tree(f"{root}/d")) == (command != ["mv"])


@pytest.mark.parametrize("source", ["run/.", "run/*"])
def test_links_are_moved_before_their_files_go(cli, gcs, make, source):
    make("run", "a", *(f"f{number}" for number in range(200)))
    os.symlink("a", "run/latest")
    os.symlink("latest", "run/zenith")
    cli("mv", source, "gs://b/")
    assert (gcs.get("b", "latest"), gcs.get("b", "zenith")) == (b"a", b"a")
    assert (len(gcs.names("b")), os.listdir("run")) == (203, [])


def test_a_wildcard_target_stands_for_one_folder(cli, gcs, make):
    make(".", "f")
    make("gs://b", "run1/x", "run2/x")
    cli("cp", "f", "gs://b/r*2/")
    assert "just one folder" in cli("cp", "f", "gs://b/r*/", status=1).err
    assert gcs.names("b") == ["run1/x", "run2/f", "run2/x"]


def test_a_version_is_copied_alone_and_like_any_file(cli, gcs, make, tree):
    make("gs://b", "k")
    version = f"gs://b/k#{tffs.stat('gs://b/k').version}"
    assert "only source" in cli("mv", version, "old", status=1).err
    cli("cp", version, "new/old")
    assert tree("new") == {"old": "k"}
    assert cli("cp", "-n", "--dry-run", version, "new/old").lines == []
