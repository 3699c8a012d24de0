"""The same seeded calls on gcsfs and on tffs, each with a bucket of its own.

Where they may differ, `excuse` names the row of the migration table that says so.
"""

import pathlib
import random

import fsspec
import gcsfs
import pytest

FILES = ["a", "a.csv", "d/a", "d/b.csv", "d/e/f.csv", "d/e/g h", "d2/é", "m/n/o/p"]
FOLDERS = ["d", "d/e", "d2", "m", "m/n", "none"]
PATTERNS = ["*", "*.csv", "d*", "d/*", "d/**", "**/*.csv", "*/?", "d/[ab]*", "*/*/*", "**", "z*"]
INFO = ("name", "size", "type", "bucket", "crc32c", "md5Hash", "metadata")
MANUAL = (pathlib.Path(__file__).parents[2] / "docs/fsspec.md").read_text()


class Path(str):
    """Relative to the client's bucket."""


def write(fs, path, data):
    with fs.open(path, "wb") as file:
        file.write(data)


def read(fs, path, offset, count):
    with fs.open(path) as file:
        return file.seek(offset), file.read(count), file.tell()


def walk(fs, path):
    return [(top, sorted(folders), sorted(files)) for top, folders, files in fs.walk(path)]


def draw(luck):
    """A call: its name, arguments and keywords."""
    file, other = map(Path, luck.sample(FILES, 2))
    folder, pattern = Path(luck.choice(FOLDERS)), Path(luck.choice(PATTERNS))
    path, data = luck.choice([file, folder]), luck.randbytes(luck.randrange(20))
    start, end = (luck.choice([None, luck.randrange(-5, 25)]) for _ in range(2))
    detail, depth = {"detail": luck.random() < 0.5}, {"maxdepth": luck.choice([None, 1, 2])}
    fresh = Path(f"copy{luck.randrange(3)}")
    return luck.choice(
        [
            *[("pipe_file", (file, data), {}), ("write", (file, data), {})] * 2,
            ("pipe_file", (file, data), {"mode": "create", "metadata": {"k": "v"}}),
            ("touch", (file,), {}),
            ("cat_file", (file, start, end), {}),
            ("cat", ([file, other],), {"on_error": "omit"}),
            ("read", (file, luck.randrange(25), luck.randrange(-1, 25)), {}),
            (luck.choice(["exists", "isdir", "isfile", "info", "size", "du"]), (path,), {}),
            ("ls", (path,), detail),
            ("find", (path,), {"withdirs": luck.random() < 0.5, **detail, **depth}),
            ("glob", (pattern,), depth),
            ("expand_path", (luck.choice([path, pattern]),), {"recursive": True}),
            ("walk", (folder,), {}),
            (luck.choice(["copy", "mv"]), (file, other), {}),
            ("copy", (luck.choice([folder, Path(folder + "/")]), fresh), {"recursive": True}),
            ("rm", (luck.choice([file, [file, other]]),), {}),
            ("rm", (luck.choice([folder, fresh]),), {"recursive": True}),
        ]
    )


def outcome(fs, bucket, name, args, keywords):
    def inward(value):
        if isinstance(value, list):
            return [inward(one) for one in value]
        return f"{bucket}/{value}" if isinstance(value, Path) else value

    def outward(value):
        if isinstance(value, dict) and "type" in value:
            keys = INFO if value["type"] == "file" else INFO[:3]
            return {key: outward(value.get(key)) for key in keys}
        if isinstance(value, dict):
            return {outward(key): outward(one) for key, one in value.items()}
        if isinstance(value, list | tuple):
            return [outward(one) for one in value]
        return value.replace(bucket, "") if isinstance(value, str) else value

    helper = {"write": write, "read": read, "walk": walk}.get(name)
    try:
        args = inward(list(args))
        result = helper(fs, *args) if helper else getattr(fs, name)(*args, **keywords)
    except Exception as error:
        known = (kind for kind in (FileNotFoundError, FileExistsError) if isinstance(error, kind))
        return next(known, type(error))
    return None if name in ("pipe_file", "copy", "mv", "rm") else outward(result)


def excuse(name, args, theirs, ours):
    if name == "cat_file" and ours == b"" and getattr(theirs, "__name__", "") == "HttpError":
        return "A range past the end"
    if name == "cat_file" and (theirs, ours) == (b"", FileNotFoundError):
        return "An empty range of a missing object"
    if name == "walk" and ours == [] and theirs == [[f"/{args[0]}", [], []]]:
        return "`walk` of a missing path"
    return None


@pytest.mark.parametrize("seed", range(4))
def test_gcsfs_and_tffs_agree(gcs, seed):
    gcs.create_bucket("theirs")
    gcs.create_bucket("ours")
    peer = gcsfs.GCSFileSystem(
        token="anon", endpoint_url=gcs.url, use_listings_cache=False, skip_instance_cache=True
    )
    fs, luck = fsspec.filesystem("tffs+gs"), random.Random(seed)
    for _ in range(250):
        call = draw(luck)
        theirs, ours = outcome(peer, "theirs", *call), outcome(fs, "ours", *call)
        if theirs != ours:
            row = excuse(*call[:2], theirs, ours)
            assert row and f"| {row}" in MANUAL, (call, theirs, ours, gcs.names("ours"))
        assert gcs.names("theirs") == gcs.names("ours"), call
    assert all(gcs.get("theirs", name) == gcs.get("ours", name) for name in gcs.names("ours"))
