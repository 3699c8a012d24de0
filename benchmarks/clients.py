"""The same few calls on each client. Peers keep their defaults, or use their own bulk helpers."""

import asyncio
import os
import subprocess
import sys
import zlib
from functools import partial
from pathlib import Path

from harness import BUCKET

BULK = "tffs fsspec cli gcsfs rclone"


def mark(data):
    """Enough to tell wrong or misplaced bytes, at no cost to the timing."""
    view = memoryview(data)
    return len(view), zlib.crc32(view[-64:], zlib.crc32(view[:64]))


def endpoint():
    return os.environ["STORAGE_EMULATOR_HOST"]


class Named:
    root = f"gs://{BUCKET}/"

    def url(self, name):
        return self.root + name


class Functions(Named):
    def __init__(self, **options):
        import tffs

        self.tffs = tffs.filesystem("gs", **options)

    def open(self, name):
        return self.tffs.open(self.url(name), "rb")

    def create(self, name):
        return self.tffs.open(self.url(name), "wb")

    def read(self, name):
        return self.tffs.read_bytes(self.url(name))

    def write(self, name, data):
        self.tffs.write_bytes(self.url(name), data)

    def read_many(self, names):
        return self.tffs.read_many(map(self.url, names))

    def find(self, name):
        return sum(1 for _ in self.tffs.scan(self.url(name), recursive=True))

    def glob(self, pattern):
        return len(self.tffs.glob(self.url(pattern)))

    def get(self, name, path):
        self.tffs.copy(self.url(name), path)

    def put(self, path, name):
        self.tffs.copy(path, self.url(name))

    def get_tree(self, name, path):
        self.tffs.copy(self.url(name), path, recursive=True)

    def put_tree(self, path, name):
        self.tffs.copy(path, self.url(name), recursive=True)

    def remove_tree(self, name):
        self.tffs.remove(self.url(name), recursive=True)


class Gfile(Named):
    def __init__(self):
        import tffs
        from tffs import gfile

        self.gfile = gfile
        tffs.filesystem("gs")

    def open(self, name):
        return self.gfile.GFile(self.url(name), "rb")

    def create(self, name):
        return self.gfile.GFile(self.url(name), "wb")

    def read(self, name):
        with self.open(name) as file:
            return file.read()

    def write(self, name, data):
        with self.create(name) as file:
            file.write(data)

    def glob(self, pattern):
        return len(self.gfile.glob(self.url(pattern)))


class Fsspec(Named):
    root = f"{BUCKET}/"

    def __init__(self, protocol, **options):
        import fsspec

        self.fs = fsspec.filesystem(protocol, token="anon", endpoint_url=endpoint(), **options)
        if protocol == "gcs":
            type(self.fs).on_google = True  # or it gives up the batch deletes that it uses there

    def open(self, name):
        return self.fs.open(self.url(name), "rb")

    def create(self, name):
        return self.fs.open(self.url(name), "wb")

    def read(self, name):
        return self.fs.cat_file(self.url(name))

    def write(self, name, data):
        self.fs.pipe_file(self.url(name), data)

    def read_many(self, names):
        found = self.fs.cat(paths := list(map(self.url, names)))
        return map(found.get, paths)

    def find(self, name):
        return len(self.fs.find(self.url(name), detail=True))

    def glob(self, pattern):
        return len(self.fs.glob(self.url(pattern)))

    def get(self, name, path):
        self.fs.get_file(self.url(name), path)

    def put(self, path, name):
        self.fs.put_file(path, self.url(name))

    def get_tree(self, name, path):
        self.fs.get(self.url(name), path, recursive=True)

    def put_tree(self, path, name):
        self.fs.put(path, self.url(name), recursive=True)

    def remove_tree(self, name):
        self.fs.rm(self.url(name), recursive=True)


def gathered(read, names):
    async def one(name, gate):
        async with gate:
            return await read(name)

    async def every(gate):
        return await asyncio.gather(*(one(name, gate) for name in names))

    return asyncio.run(every(asyncio.Semaphore(256)))


class FsspecAsync(Fsspec):
    def read_many(self, names):
        return gathered(self.fs._cat_file, map(self.url, names))


class Obstore:
    def __init__(self):
        import obstore

        # Its writes fetch a token even when told not to sign, so it is handed a dummy.
        dummy = {"token": "x", "expires_at": None}
        self.obstore = obstore
        self.store = obstore.store.GCSStore(
            BUCKET, config={"base_url": endpoint()}, credential_provider=lambda: dummy
        )

    def create(self, name):
        return self.obstore.open_writer(self.store, name)

    def read(self, name):
        return self.store.get(name).bytes()

    def write(self, name, data):
        self.store.put(name, data)

    def read_many(self, names):
        async def read(name):
            return await (await self.store.get_async(name)).bytes_async()

        return gathered(read, names)

    def find(self, name):
        return sum(map(len, self.store.list(name, chunk_size=1000)))

    def put(self, path, name):
        self.store.put(name, Path(path))


class Arrow:
    def __init__(self):
        from pyarrow.fs import GcsFileSystem

        address = endpoint().partition("//")[2]
        self.fs = GcsFileSystem(anonymous=True, scheme="https", endpoint_override=address)

    def open(self, name):
        return self.fs.open_input_file(f"{BUCKET}/{name}")


class Cli(Named):
    program = (sys.executable, "-m", "tffs", "-q")

    def run(self, *words):
        return subprocess.run([*self.program, *words], check=True, stdout=subprocess.PIPE).stdout

    def copy(self, source, target, tree=False):
        self.run("cp", *["-r"] * tree, source, target)

    def get(self, name, path):
        self.copy(self.url(name), path)

    def put(self, path, name):
        self.copy(path, self.url(name))

    def get_tree(self, name, path):
        self.copy(self.url(name), path, tree=True)

    def put_tree(self, path, name):
        self.copy(path, self.url(name), tree=True)

    def find(self, name):
        return self.run("ls", self.url(name) + "/**").count(b"\n")

    def remove_tree(self, name):
        self.run("rm", "-r", self.url(name))


class Rclone(Cli):
    root = f":gcs:{BUCKET}/"

    def __init__(self):
        flags = "-q --config= --gcs-anonymous --gcs-no-check-bucket --fast-list --transfers=64"
        address = f"--gcs-endpoint={endpoint()}/storage/v1/"
        self.program = ("rclone", *flags.split(), "--checkers=64", address)

    def copy(self, source, target, tree=False):
        self.run("copy" if tree else "copyto", source, target)

    def find(self, name):
        return self.run("lsf", "-R", "--files-only", self.url(name)).count(b"\n")

    def remove_tree(self, name):
        self.run("delete", self.url(name))


CLIENTS = {
    "tffs": Functions,
    "tffs-unhedged": partial(Functions, hedge=False),
    "fsspec": partial(Fsspec, "tffs+gs"),
    "fsspec-async": partial(FsspecAsync, "tffs+gs", asynchronous=True),
    "gfile": Gfile,
    "cli": Cli,
    "gcsfs": partial(Fsspec, "gcs"),
    "obstore": Obstore,
    "arrow": Arrow,
    "rclone": Rclone,
}
