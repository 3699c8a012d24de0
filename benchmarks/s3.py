"""tffs beside s3fs, and the `tffs` command beside s5cmd, on one SeaweedFS on this machine."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import zlib
from functools import partial
from pathlib import Path

from harness import BUCKET, MIB, compare

import tffs

SMALL_FILES, SMALL_SIZE = 1000, 4096
LARGE_SIZE = 128 * MIB
SEEKS, SEEK_SIZE = 20, 65536
TREE, LARGE = f"{BUCKET}/tree", f"{BUCKET}/large"
NAMES = [f"{number // 100:02}/{number:05}" for number in range(SMALL_FILES)]


def content(name):
    return random.Random(name).randbytes(SMALL_SIZE)


def timed(protocol, work, *arguments):
    """A contender: `work` on an fsspec filesystem that has made its first request."""
    import fsspec

    fs = fsspec.filesystem(protocol)
    fs.info(LARGE)
    yield
    yield work(fs, *arguments)


def read_together(fs):
    found = fs.cat(paths := [f"{TREE}/{name}" for name in NAMES])
    return [found[path] for path in paths]


def read_in_turn(fs):
    return [fs.cat_file(f"{TREE}/{name}") for name in NAMES[:300]]


def open_in_turn(fs):
    def read(name):
        with fs.open(f"{TREE}/{name}") as file:
            return file.read()

    return [read(name) for name in NAMES[:300]]


def stream(fs):
    with fs.open(LARGE) as file:
        value = 0
        while block := file.read(MIB):
            value = zlib.crc32(block, value)
    return value


def offsets():
    return random.Random(0).sample(range(LARGE_SIZE - SEEK_SIZE), SEEKS)


def seek_about(fs):
    with fs.open(LARGE) as file:
        return [(file.seek(offset), file.read(SEEK_SIZE))[1] for offset in offsets()]


def find(fs):
    return len(fs.find(TREE))


def download(fs, source, target):
    fs.get(source, target, recursive=True)


def upload(fs, source, target):
    fs.put(source, target, recursive=True)


def delete(fs, path):
    fs.rm(path, recursive=True)


def copy(fs, source, target):
    if "tffs+s3" in fs.protocol or not fs.isdir(source):
        fs.copy(source, target, recursive=True)
        return
    # s3fs's recursive copy tries to copy the folders too, which SeaweedFS refuses.
    found = fs.find(source)
    fs.copy(found, [target + path.removeprefix(TREE) for path in found])


def command(*words):
    yield
    yield subprocess.run(words, check=True, capture_output=True).returncode


def libraries(work, *arguments):
    return {
        name: partial(timed, protocol, work, *arguments)
        for name, protocol in (("tffs", "tffs+s3"), ("s3fs", "s3"))
    }


def commands(source, target):
    tree = not source.endswith("large")
    found = {"tffs": partial(command, sys.executable, "-m", "tffs", "cp", "-r", source, target)}
    if shutil.which("s5cmd"):
        theirs = (f"{source}/*", f"{target}/") if tree else (source, target)
        endpoint = os.environ["AWS_ENDPOINT_URL"]
        found["s5cmd"] = partial(command, "s5cmd", "--endpoint-url", endpoint, "cp", *theirs)
    return found


def holds_tree(url):
    found = tffs.read_many([f"{url}/{name}" for name in NAMES])
    return all(data == content(name) for name, data in zip(NAMES, found, strict=True))


def reads(large):
    small = [content(name) for name in NAMES]
    compare(f"cat {SMALL_FILES:,} small files", libraries(read_together), check=small.__eq__)
    compare("cat 300 small files in turn", libraries(read_in_turn), check=small[:300].__eq__)
    compare("open 300 small files in turn", libraries(open_in_turn), check=small[:300].__eq__)
    compare("stream 128 MiB", libraries(stream), check=zlib.crc32(large).__eq__)
    pieces = [large[offset : offset + SEEK_SIZE] for offset in offsets()]
    compare(f"{SEEKS} random reads", libraries(seek_about), check=pieces.__eq__)
    compare(f"find {SMALL_FILES:,} files", libraries(find), check=SMALL_FILES.__eq__)


def copies(scratch, large):
    def holds_large(url):
        return tffs.read_bytes(url) == large

    for what, name, holds in (("a tree", "tree", holds_tree), ("128 MiB", "large", holds_large)):
        local, remote = f"{scratch}/{name}", f"s3://{BUCKET}/{name}"
        for work, source, folder in (
            (download, remote, scratch),
            (upload, local, f"s3://{BUCKET}"),
            (copy, remote, f"s3://{BUCKET}"),
        ):
            verb = work.__name__
            target = f"{folder}/{verb}-{name}"
            for job, contenders in (
                (f"{verb} {what}", libraries(work, source, target)),
                (f"command: {verb} {what}", commands(source, target)),
            ):
                clear = partial(remove, target)
                compare(job, contenders, prepare=clear, check=lambda _, t=target, h=holds: h(t))
            remove(target)


def remove(url):
    tffs.remove(url, recursive=True, missing_ok=True)
    if url.startswith("s3://"):  # SeaweedFS keeps emptied folders, which a copy would go into.
        from s3_fixtures import boto

        client, key = boto(os.environ["AWS_ENDPOINT_URL"]), url.split("/", 3)[3]
        for folder in [*sorted({f"{key}/{name[:2]}/" for name in NAMES}), f"{key}/"]:
            client.delete_object(Bucket=BUCKET, Key=folder)


def deletes(scratch):
    doomed = f"s3://{BUCKET}/doomed"
    compare(
        "delete a tree",
        libraries(delete, doomed),
        prepare=partial(tffs.sync, f"{scratch}/tree", doomed),
        check=lambda _: not tffs.glob(f"{doomed}/*/*"),
    )


def main():
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from s3_fixtures import boto, seaweedfs

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "testing"),
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_REGION="us-east-1",
        NO_PROXY="127.0.0.1",
    )
    with seaweedfs() as url, tempfile.TemporaryDirectory() as scratch:
        os.environ["AWS_ENDPOINT_URL"] = url
        boto(url).create_bucket(Bucket=BUCKET)
        for name in NAMES:
            (path := Path(scratch, "tree", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content(name))
        Path(scratch, "large").write_bytes(large := os.urandom(LARGE_SIZE))
        tffs.copy([f"{scratch}/tree", f"{scratch}/large"], f"s3://{BUCKET}/", recursive=True)
        reads(large)
        copies(scratch, large)
        deletes(scratch)


if __name__ == "__main__":
    main()
