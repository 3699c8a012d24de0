"""`gfile.rename` on buckets, where it is a transfer that must behave like rename(2)."""

import pytest

import tffs
from tffs import errors, gfile

pytestmark = pytest.mark.parametrize("root", ["gs", "s3"], indirect=True)

FILES = {"d/a": b"a", "f": b"f", "full/x": b"x"}


@pytest.fixture(autouse=True)
def contents(root):
    for name, data in FILES.items():
        tffs.write_bytes(f"{root}/{name}", data)
    return lambda: {
        url.removeprefix(f"{root}/"): tffs.read_bytes(url)
        for url, _ in tffs.scan(root, recursive=True)
    }


def test_a_file_replaces_another(root, contents):
    gfile.rename(f"{root}/f", f"{root}/d/a", overwrite=True)
    assert contents() == {"d/a": b"f", "full/x": b"x"}


def test_a_folder_takes_its_empty_folders_along(root, contents):
    gfile.makedirs(f"{root}/d/empty")
    gfile.rename(f"{root}/d", f"{root}/e")
    assert contents() == {"e/a": b"a", "f": b"f", "full/x": b"x"}
    assert gfile.isdir(f"{root}/e/empty")
    assert not gfile.exists(f"{root}/d")


@pytest.mark.parametrize(
    ("source", "target", "overwrite", "error"),
    [
        ("f", "d/a", False, errors.AlreadyExistsError),
        ("f", "d", True, errors.IsDirectoryError),
        ("d", "f", True, errors.NotDirectoryError),
        ("d", "full", True, errors.FailedPreconditionError),
        ("d", "d/inner", False, errors.InvalidArgumentError),
        ("none", "f", True, errors.NotFoundError),
    ],
)
def test_a_refusal_changes_nothing(root, contents, source, target, overwrite, error):
    with pytest.raises(error):
        gfile.rename(f"{root}/{source}", f"{root}/{target}", overwrite)
    assert contents() == FILES
