"""Copying, moving and deleting; hierarchical and zonal buckets."""

import contextlib
import os

import pytest
from faults.support import data, files_below, interrupted, on_files_and_gcs, sizes, uploads

import tffs
from tffs import errors
from tffs.testing.emulator import Fault

transfers = pytest.mark.parametrize("transfer", [tffs.copy, tffs.move], ids=["copy", "move"])


@transfers
@pytest.mark.parametrize("target", ["gs://b/d/k", "gcs://b/d/k", "GS://b/d/k", "gs://b/d/"])
def test_c1_an_object_survives_being_sent_onto_itself(gcs, transfer, target):
    version = gcs.put("b", "d/k", b"precious")
    with pytest.raises(OSError, match="same file"):
        transfer("gs://b/d/k", target)
    assert tffs.stat("gs://b/d/k").version == str(version)


@transfers
@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("alias", ["symlink", "hard", "through/k", "d/../d/k"])
def test_c1_a_file_survives_being_sent_onto_an_alias(tmp_path, transfer, alias, swap):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/k").write_bytes(b"precious")
    (tmp_path / "symlink").symlink_to("d/k")
    (tmp_path / "through").symlink_to("d")
    os.link(tmp_path / "d/k", tmp_path / "hard")
    source, target = [f"{tmp_path}/d/k", f"{tmp_path}/{alias}"][:: -1 if swap else 1]
    with contextlib.suppress(errors.InvalidArgumentError, errors.FailedPreconditionError):
        transfer(source, f"file://{target}")
    assert tffs.read_bytes(target) == b"precious"


@transfers
def test_c1_a_file_survives_a_tree_that_links_to_it(tmp_path, transfer):
    for name in ("links", "files"):
        (tmp_path / name).mkdir()
    (tmp_path / "files/k").write_bytes(b"precious")
    (tmp_path / "links/k").symlink_to(tmp_path / "files/k")
    with contextlib.suppress(errors.InvalidArgumentError, errors.FailedPreconditionError):
        transfer([tmp_path / "links"], [tmp_path / "files"], **_recursive(transfer))
    assert (tmp_path / "files/k").read_bytes() == b"precious"


def _recursive(transfer):
    return {"recursive": True} if transfer == tffs.copy else {}


@pytest.mark.parametrize("root", ["file", "ram", "gs", "gs-hierarchical"], indirect=True)
@pytest.mark.parametrize("target", ["d/sub", "d", ""])
def test_c1_a_folder_cannot_move_into_itself(root, target):
    tffs.makedirs(f"{root}/d")
    tffs.write_bytes(f"{root}/d/k", b"precious")
    with pytest.raises(OSError, match="itself"):
        tffs.move(f"{root}/d", f"{root}/{target}")
    assert [url for url, _ in tffs.scan(root, recursive=True)] == [f"{root}/d/k"]


@pytest.mark.parametrize("target", ["gs://b/e", "gs://c/e", "local"])
def test_c2_only_what_has_arrived_is_deleted(gcs, tmp_path, target):
    gcs.create_bucket("c")
    gcs.seed("b", ["d/1", "d/2", "d/3"], 5)
    target = f"{tmp_path}/e" if target == "local" else target
    gcs.inject(
        Fault(403, match=r"d/2(/rewriteTo|/moveTo|\?alt=media)"),
        Fault("stall-headers", match="d/3"),
    )
    strikes = 3 if target == "gs://b/e" else 2  # A refused rename is tried again as a copy.
    with pytest.raises(PermissionError, match="d/2"):
        interrupted(
            gcs, lambda: tffs.move("gs://b/d", target), lambda: gcs.put("b", "d/4"), strikes
        )
    assert (tffs.listdir("gs://b/d"), tffs.listdir(target)) == (["2", "4"], ["1", "3"])


@pytest.mark.parametrize("target", ["gs://c/k", "local"])
def test_c2_a_source_rewritten_after_its_copy_stays(gcs, tmp_path, target):
    gcs.create_bucket("c")
    gcs.put("b", "k", b"old")
    target = f"{tmp_path}/k" if target == "local" else target
    gcs.inject(Fault("stall-headers", method="DELETE"))
    interrupted(gcs, lambda: tffs.move("gs://b/k", target), lambda: gcs.put("b", "k", b"new"))
    assert (gcs.get("b", "k"), tffs.read_bytes(target)) == (b"new", b"old")


def test_c2_a_local_source_edited_during_its_upload_stays(gcs, tmp_path):
    (source := tmp_path / "k").write_bytes(b"old")
    gcs.inject(Fault("stall-headers", method="POST"))
    with pytest.raises(errors.AbortedError):
        interrupted(gcs, lambda: tffs.move(source, "gs://b/k"), lambda: source.write_text("newer"))
    assert source.read_bytes() == b"newer"


@sizes
def test_c2_a_failed_upload_keeps_its_source(gcs, tmp_path, size):
    (tmp_path / "k").write_bytes(data(size))
    gcs.inject(Fault(403, method="POST", match="=multipart|uploadId"))
    with pytest.raises(PermissionError):
        tffs.move(tmp_path / "k", "gs://b/k")
    assert files_below(tmp_path) == ["k"]


@pytest.fixture(params=["get", "put", "copy"])
def pairs(request, gcs, tmp_path):
    """Copies from the files `z` and `a` to numbered targets, and says what each then holds."""
    source = tmp_path if request.param == "put" else "gs://b/from"
    target = tmp_path if request.param == "get" else "gs://b/to"
    for name in "za":
        tffs.write_bytes(f"{source}/{name}", name.encode())

    class Pairs:
        def copy(self, sources, targets):
            tffs.copy([f"{source}/{n}" for n in sources], [f"{target}/{n}" for n in targets])

        def landed(self):
            return {url[-1]: tffs.read_bytes(url).decode() for url in tffs.glob(f"{target}/*")}

    return Pairs()


@pytest.mark.parametrize("sources", ["zaa", "aza"])
def test_c3_each_source_lands_in_its_own_target(pairs, sources):
    pairs.copy(sources, "123")
    assert pairs.landed() == dict(zip("123", sources, strict=True))


def test_c3_a_missing_source_shifts_nothing(pairs):
    with pytest.raises(FileNotFoundError, match="/m"):
        pairs.copy("zma", "123")
    assert pairs.landed() == {"1": "z", "3": "a"}


def test_c3_unequal_lengths_are_refused(pairs):
    with pytest.raises(ValueError, match="2 sources"):
        pairs.copy("za", "1")
    assert pairs.landed() == {}


def test_c3_two_sources_never_collapse_into_one_target(pairs):
    with pytest.raises(ValueError, match="both"):
        pairs.copy("za", "11")


def test_c4_each_key_of_a_batch_has_its_own_fate(gcs):
    gcs.seed("b", [f"d/{number:04}" for number in range(1200)])
    gcs.inject(Fault(403, match="d/0007"), Fault(503, match="d/1100", times=2))
    with pytest.raises(PermissionError, match="gs://b/d/0007"):
        tffs.remove("gs://b/d", recursive=True)
    assert gcs.names("b") == ["d/0007"]
    assert gcs.stats().requests < 100


@pytest.mark.parametrize("action", ["cut", "lost-reply", 503, 400, 404, 501])
def test_c4_a_failed_or_refused_batch_still_deletes(gcs, action):
    gcs.seed("b", [f"d/{number}" for number in range(15)])
    gcs.inject(Fault(action, match="^/batch", times=2))
    tffs.remove("gs://b/d", recursive=True)
    assert gcs.names("b") == []


@pytest.mark.parametrize("root", ["file", "ram", "gs", "gs-hierarchical"], indirect=True)
def test_c5_siblings_with_the_same_start_stay(root):
    for name in ("logs/a", "logs/sub/b", "logs2/x", "logs.json"):
        if root != "gs://b":  # A flat bucket is to have no markers.
            tffs.makedirs(f"{root}/{name}".rpartition("/")[0])
        tffs.write_bytes(f"{root}/{name}", b"x")
    tffs.remove(f"{root}/logs", recursive=True)
    assert tffs.listdir(root) == ["logs.json", "logs2"]


def test_c5_emptying_a_bucket_keeps_the_bucket(gcs):
    gcs.seed("b", ["x", "d/y"])
    tffs.remove("gs://b", recursive=True)
    assert gcs.names("b") == []


@on_files_and_gcs
def test_c5_a_folder_is_not_removed_unasked(root):
    tffs.makedirs(f"{root}/d")
    tffs.write_bytes(f"{root}/d/k", b"x")
    with pytest.raises(errors.FailedPreconditionError):
        tffs.remove(f"{root}/d")
    assert tffs.exists(f"{root}/d/k")


def test_c5_a_versioned_bucket_keeps_what_is_removed(gcs):
    gcs.create_bucket("v", versioned=True)
    versions = {name: gcs.put("v", name, b"kept") for name in ("k", "d/1", "d/2")}
    tffs.remove("gs://v/k")
    tffs.remove("gs://v/d", recursive=True)
    assert all(gcs.get("v", name, generation=v) == b"kept" for name, v in versions.items())


@pytest.fixture
def hierarchical(gcs):
    gcs.create_bucket("h", hierarchical=True)
    gcs.seed("h", ["d/x", "d/sub/y"])
    tffs.makedirs("gs://h/d/empty")
    return gcs


def test_hierarchical_folders_are_real(hierarchical):
    tffs.remove("gs://h/d/sub/y")
    assert hierarchical.names("h") == ["d/x"]
    assert tffs.listdir("gs://h/d") == ["empty", "sub", "x"]
    assert tffs.listdir("gs://h/d/empty") == []


@pytest.mark.parametrize("lost", [0, 1])
def test_hierarchical_rename_is_one_step(hierarchical, lost):
    hierarchical.inject(Fault("lost-reply", match="renameTo", times=lost))
    tffs.move("gs://h/d", "gs://h/new/e")
    assert hierarchical.folders("h") == ["new/", "new/e/", "new/e/empty/", "new/e/sub/"]
    assert not hierarchical.requests("POST", "moveTo|rewriteTo")


def test_hierarchical_move_to_another_bucket_keeps_empty_folders(hierarchical):
    tffs.move("gs://h/d", "gs://b/d")
    assert (hierarchical.folders("h"), tffs.listdir("gs://b/d")) == ([], ["empty", "sub", "x"])


def test_hierarchical_removal_takes_the_folders_too(hierarchical):
    tffs.remove("gs://h/d", recursive=True)
    assert hierarchical.folders("h") == []


@uploads
def test_zonal_writes_are_said_to_be_unsupported(gcs, size, options):
    gcs.create_bucket("z", zonal=True)
    with pytest.raises(errors.UnimplementedError, match="zonal buckets are not supported"):
        tffs.write_bytes("gs://z/k", data(size), **options)


def test_zonal_reads_are_said_to_be_unsupported(gcs):
    gcs.create_bucket("z", zonal=True)
    gcs.put("z", "k", b"x")
    with pytest.raises(errors.UnimplementedError, match="zonal buckets are not supported"):
        tffs.read_bytes("gs://z/k")
