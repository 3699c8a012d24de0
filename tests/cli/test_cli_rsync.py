"""rsync: what it copies, what it deletes, and that a dry run tells the truth."""

import os
from pathlib import Path

import pytest

import tffs
from tffs.testing.emulator import Fault

SECOND = 10**9
THEN = 1_600_000_000 * SECOND + 5


def write(path, text, mtime_ns=THEN):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    os.utime(path, ns=(mtime_ns, mtime_ns))


@pytest.mark.parametrize("source", ["gs://nowhere", "gs://b/missing", "missing"])
def test_x1_a_missing_source_deletes_nothing(cli, gcs, make, tree, source):
    make("out", "keep")
    cli("rsync", "-rd", source, "out", status=1)
    assert tree("out") == {"keep": "keep"}


def test_x1_a_failed_second_page_deletes_nothing(cli, gcs, make):
    gcs.create_bucket("paged", page_size=2)
    gcs.seed("paged", list("bcdef"), 1)
    make("out", "a", "z")
    gcs.inject(Fault(403, match="pageToken"))
    cli("rsync", "-rd", "gs://paged", "out", status=1)
    assert {"a", "z"} <= set(os.listdir("out"))


def test_x1_an_unreadable_subfolder_deletes_nothing(cli, gcs, make, monkeypatch):
    make("d", "a", "locked/b")
    make("gs://b", "extra", "locked/b")
    scan, locked = os.scandir, os.stat("d/locked")

    def refuse(path):  # Modes do not stop root.
        if os.path.samestat(os.stat(path), locked):
            raise PermissionError(13, "Permission denied")
        return scan(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert "locked" in cli("rsync", "-rd", "d", "gs://b", status=1).err
    assert gcs.names("b") == ["a", "extra", "locked/b"]


def test_x1_a_failed_copy_deletes_nothing(cli, gcs, make, tree):
    make("gs://b", "a")
    make("out", "extra")
    gcs.inject(Fault(403, match="alt=media"))
    assert "1 not deleted" in cli("rsync", "-d", "gs://b", "out", status=1).err
    assert tree("out") == {"extra": "extra"}


@pytest.mark.parametrize(
    "flags",
    [
        ["-x", r".*\.tmp$|cache/"],
        ["-x", r".*\.tmp$", "-x", "cache/"],
        [r"--exclude=.*\.tm{1,2}p$,cache/"],
    ],
)
def test_x1_excluded_files_are_neither_copied_nor_deleted(cli, gcs, make, flags):
    make("d", "a", "new.tmp", "cache/new", "sub/cache/x")
    make("gs://b", "old.tmp", "cache/old", "extra")
    cli("rsync", "-rd", *flags, "d", "gs://b")
    assert gcs.names("b") == ["a", "cache/old", "old.tmp", "sub/cache/x"]


@pytest.mark.parametrize("flags", [[], ["-c"]])
@pytest.mark.parametrize("scheme", ["file", "gs", "s3"])
def test_x2_an_edit_in_the_same_second_is_copied_once(cli, place, tree, scheme, flags):
    target = place(scheme)
    for name in ("edited", "touched", "same"):
        write(f"d/{name}", "one")
    cli("rsync", *flags, "d", target)
    write("d/edited", "two", THEN + 1)
    write("d/touched", "one", THEN + 9 * SECOND)
    cli("rsync", *flags, "d", target)
    assert tree(target) == {"edited": "two", "touched": "one", "same": "one"}
    assert "Copied 0 files (0 B)" in cli("rsync", *flags, "d", target).err


def test_x2_checksums_see_an_edit_that_times_hide(cli, gcs):
    write("d/a", "one")
    cli("rsync", "d", "gs://b")
    write("d/a", "two")
    cli("rsync", "--checksums-only", "d", "gs://b")
    assert gcs.get("b", "a") == b"two"


@pytest.mark.parametrize("flags", [[], ["-c"]])
def test_x2_an_object_with_no_md5_is_downloaded_once(cli, gcs, flags):
    gcs.seed("b", ["k"], 2 << 20)
    assert "md5Hash" not in gcs.resource("b", "k")
    cli("rsync", *flags, "gs://b", "out")
    gcs.clear_stats()
    assert "1 unchanged" in cli("rsync", *flags, "gs://b", "out").err
    assert not gcs.requests("GET", "alt=media")


def test_x2_a_dry_run_predicts_the_real_run(cli, gcs, make, tree):
    make("d", "new", "same", "sub/differs")
    make("gs://b", "same", "extra")
    gcs.put("b", "sub/differs", b"SUB/DIFFERS")
    before = tree("gs://b")
    plan = sorted(cli("rsync", "-rdn", "d", "gs://b").lines)
    assert tree("gs://b") == before
    assert plan == [
        "Would copy d/new to gs://b/new",
        "Would copy d/sub/differs to gs://b/sub/differs",
        "Would remove gs://b/extra",
    ]
    done = sorted(cli("sync", "-rd", "--verbose", "d", "gs://b").lines)
    assert [line.split()[1:] for line in done] == [line.split()[2:] for line in plan]
    assert tree("gs://b") == tree("d")


def test_gsutils_mtime_is_stored_and_restored(cli, gcs):
    write("d/a", "one")
    cli("rsync", "d", "gs://b")
    cli("rsync", "gs://b", "back")
    assert gcs.resource("b", "a")["metadata"]["goog-reserved-file-mtime"] == "1600000000"
    assert tffs.stat("back/a").mtime_ns == THEN


def test_without_r_only_the_top_level_is_touched(cli, make, tree):
    make("d", "a", "sub/b")
    make("e", "extra", "sub/extra")
    cli("rsync", "-d", "d", "e")
    assert tree("e") == {"a": "a", "sub/extra": "sub/extra"}


@pytest.mark.parametrize(("flag", "older"), [("-u", "source"), ("-i", "old")])
def test_newer_or_existing_files_can_be_kept(cli, tree, flag, older):
    for name, age in (("older", -SECOND), ("newer", SECOND)):
        write(f"d/{name}", "source")
        write(f"e/{name}", "old", THEN + age)
    cli("rsync", flag, "d", "e")
    assert tree("e") == {"older": older, "newer": "old"}


def test_l4_an_excluded_folder_is_not_entered(cli, gcs, make):
    make("d", "a", "skip/x")
    os.mkfifo("d/skip/fifo")
    assert "fifo" not in cli("rsync", "-r", "-x", "skip/", "d", "gs://b").err
    assert gcs.names("b") == ["a"]


@pytest.mark.parametrize("scheme", ["file", "gs"])
def test_a_file_may_become_a_folder_and_back(cli, place, make, tree, scheme):
    for names in (["x", "x.txt"], ["x/y/1", "x/y/2", "x/z"], ["x"], ["w"], ["w/1"], ["v"], ["w"]):
        make(source := place(scheme), *names)
        cli("rsync", "-r", "-d", source, "out")
        assert tree("out") == tree(source)


def test_x1_nothing_in_the_way_is_deleted_after_a_failure(cli, gcs, make, tree):
    make("gs://b", "x/y", "z")
    make("out", "x", "extra")
    gcs.inject(Fault(403, match="o/z"))
    cli("rsync", "-r", "-d", "gs://b", "out", status=1)
    assert tree("out") == {"x": "x", "extra": "extra"}


def test_x1_an_excluded_file_in_the_way_stays_with_the_other_extras(cli, make, tree):
    make("d", "x")
    make("out", "x/keep", "extra")
    cli("rsync", "-r", "-d", "-x", ".*keep", "d", "out", status=1)
    assert tree("out") == {"x/keep": "x/keep", "extra": "extra"}


def test_a_snapshot_of_hard_links_is_left_alone(cli, make):
    make("d", "f")
    cli("rsync", "-r", "d", "out")
    os.link("out/f", "snapshot")
    Path("d/f").write_text("newer")
    cli("rsync", "-r", "d", "out")
    assert (Path("out/f").read_text(), Path("snapshot").read_text()) == ("newer", "f")


def test_each_pattern_keeps_its_own_flags(cli, make, tree):
    make("d", "tmp/a", "TMP/b", "c.JPG")
    cli("rsync", "-r", "-x", "tmp/", "-x", r"(?i).*\.jpg$", "d", "out")
    assert list(tree("out")) == ["TMP/b"]
    assert "number" in cli("rsync", "-x", "(a)", "-x", r"(b)\1", "d", "out", status=1).err
