"""rm, mb and rb."""

import os

import pytest

from tffs.testing.emulator import Fault
from tffs.transfer import Planner


def test_c5_only_the_folder_goes(cli, root, make, tree):
    make(root, "logs/a", "logs/d/b", "logs.json", "logs2/x")
    assert "Removed 2 files" in cli("rm", "-r", f"{root}/logs").err
    assert set(tree(root)) == {"logs.json", "logs2/x"}


def test_c5_the_bucket_stays(cli, gcs, make):
    make("gs://b", "a", "d/b")
    assert "tffs rb" in cli("rm", "-r", "gs://b").err
    assert gcs.names("b") == []
    assert cli("ls", "-p", "p").lines == ["gs://b/"]


def test_c4_a_denied_key_is_named_and_the_rest_go(cli, gcs):
    gcs.seed("b", [f"d/{n:04}" for n in range(1200)], 1)
    gcs.inject(Fault(403, method="DELETE", match="d%2F0007"))
    gcs.inject(Fault(503, method="DELETE", match="d%2F1100", times=1))
    assert "gs://b/d/0007" in cli("rm", "-r", "gs://b/d", status=1).err
    assert gcs.names("b") == ["d/0007"]


def test_a_wildcard_without_r_leaves_folders(cli, root, make, tree):
    make(root, "a", "d/b")
    assert "omitting a folder" in cli("rm", f"{root}/*").err
    assert set(tree(root)) == {"d/b"}


@pytest.mark.parametrize(("pattern", "left"), [("gs://b/*/", ["x"]), ("gs://b/*", [])])
def test_a_wildcard_tells_a_folder_from_its_namesake(cli, gcs, pattern, left):
    gcs.seed("b", ["x", "x/a"], 1)
    assert f"Removed {2 - len(left)} file" in cli("rm", "-r", pattern).err
    assert gcs.names("b") == left


def test_a_literal_name_wins(cli, root, make, tree):
    make(root, "f[1]", "f1")
    cli("rm", f"{root}/f[1]")
    assert set(tree(root)) == {"f1"}


def test_f_still_fails_for_what_is_missing(cli, gcs, make):
    make("gs://b", "a")
    assert "gs://b/gone" in cli("rm", "-f", "gs://b/gone", "gs://b/a", status=1).err
    assert gcs.names("b") == []


def test_a_listing_can_be_piped_in(cli, gcs, make):
    make("gs://b", "a b.log", "d/é#1.log", "keep#1", "keep#2")
    cli("rm", "-I", stdin=cli("ls", "gs://b/**.log").data + b"gs://b/keep#2\r\n")
    assert gcs.names("b") == ["keep#1"]


def test_a_dry_run_removes_nothing(cli, gcs, make):
    make("gs://b", "d/a")
    assert cli("rm", "-r", "--dry-run", "gs://b/d").lines == ["Would remove gs://b/d/a"]
    assert gcs.names("b") == ["d/a"]


@pytest.mark.parametrize("path", ["d", "d/link", "d/link/", "d/*", "d/**"])
def test_l4_removal_never_follows_a_link(cli, make, tree, path):
    make("outside", "x")
    make("d", "a")
    os.symlink("../outside", "d/link")
    cli("rm", "-r", path)
    assert tree("outside") == {"x": "x"}


@pytest.mark.parametrize("path", ["/", "//", "file:///", ".", "./", "d/.."])
def test_the_root_and_dots_never_reach_the_planner(cli, monkeypatch, path):
    planned = []
    monkeypatch.setattr(Planner, "remove", lambda _, sources: planned.extend(sources) or ())
    assert "never removed" in cli("rm", "-r", path, status=1).err
    assert planned == []


@pytest.fixture
def history(cli, gcs):
    """Two versions each of `d/k` and `d2`. Gives the names of the versions that remain."""
    gcs.create_bucket("v", versioned=True)
    for name in ("d/k", "d2") * 2:
        gcs.put("v", name, b"data")
    return lambda: [url.split("#")[0] for url in cli("ls", "-a", "gs://v/**").lines]


def test_past_versions_outlive_rm_r(cli, gcs, history):
    cli("rm", "-r", "gs://v/d")
    assert gcs.names("v") == ["d2"]
    assert history().count("gs://v/d/k") == 2


@pytest.mark.parametrize("arguments", ["-r gs://v/d", "gs://v/d/k", "gs://v/d/*", "-r gs://v/d*/"])
def test_a_removes_every_version(cli, history, arguments):
    cli("rm", "-a", *arguments.split())
    assert history() == ["gs://v/d2"] * 2


def test_a_without_r_leaves_a_folder(cli, history):
    cli("rm", "-a", "gs://v/d", status=1)
    assert len(history()) == 4


def test_one_version_can_be_removed(cli, history):
    old, live = cli("ls", "-a", "gs://v/d2").lines
    cli("rm", old)
    assert cli("ls", "-a", "gs://v/d2").lines == [live]


@pytest.mark.parametrize("scheme", ["gs", "s3"])
def test_buckets_are_made_and_removed(cli, place, scheme):
    place(scheme)
    url = f"{scheme}://new{os.urandom(4).hex()}"
    cli("mb", "-p", "p", url)
    assert f"{url}/" in cli("ls", "-p", "p", f"{scheme}://").lines
    cli("rb", url)
    cli("ls", url, status=1)


def test_a_bucket_that_holds_something_stays(cli, gcs, make):
    make("gs://b", "a")
    assert "not empty" in cli("rb", "-f", "gs://b", status=1).err
    assert gcs.names("b") == ["a"]


def test_s3_versions_are_named_by_their_ids(cli, s3):
    import boto3

    client = boto3.client("s3")
    client.put_bucket_versioning(Bucket=s3, VersioningConfiguration={"Status": "Enabled"})
    for data in (b"one", b"two"):
        client.put_object(Bucket=s3, Key="k", Body=data)
    assert sorted(cli("cat", url).data for url in cli("ls", "-a", f"s3://{s3}").lines) == [
        b"one",
        b"two",
    ]
    cli("rm", "-a", f"s3://{s3}/k")
    assert "Versions" not in client.list_object_versions(Bucket=s3)
