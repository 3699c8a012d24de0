"""Event loops, threads, forks, pickles, and finding the protocols in a fresh process."""

import asyncio
import dataclasses
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
from fsspec.asyn import sync
from google.oauth2.credentials import Credentials

import tffs.fsspec
import tffs_memory
from tffs.dispatch import registry
from tffs.fsspec import GsFileSystem
from tffs.testing.emulator import Fault


def python(*words, **environment):
    done = subprocess.run(
        [sys.executable, *words], env=os.environ | environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_coroutines_run_concurrently(fs, gcs):
    gcs.seed("b", names := [f"k{n}" for n in range(16)], 3)
    gcs.inject(Fault("stall-headers"))

    async def main():
        reads = asyncio.gather(*(fs._cat_file(f"b/{name}") for name in names))
        while len({request.target for request in gcs.requests()}) < len(names):
            await asyncio.sleep(0.01)
        gcs.clear_faults()
        return await reads

    assert [len(data) for data in asyncio.run(asyncio.wait_for(main(), 15))] == [3] * 16


def test_coroutines_work_on_one_loop_after_another(place):
    fs, root = place

    async def write():
        await fs._makedirs(f"{root}/d")
        await fs._pipe({f"{root}/d/a": b"abc"})
        await fs._pipe_file(f"{root}/d/b", memoryview(b"b"))

    async def read():
        assert await fs._cat_ranges([f"{root}/d/a"], [-2], [None]) == [b"bc"]
        assert (await fs._info(f"{root}/d/b"))["size"] == 1
        assert [level async for level in fs._walk(f"{root}/d")] == [(f"{root}/d", [], ["a", "b"])]
        await fs._rm(f"{root}/d", recursive=True)
        assert not await fs._exists(f"{root}/d")

    asyncio.run(write())
    asyncio.run(read())


def test_blocking_calls_work_inside_a_running_loop(fs):
    async def cell():
        fs.pipe({"b/k": b"x"})
        return fs.cat("b/*")

    assert asyncio.run(cell()) == sync(fs.loop, cell) == {"b/k": b"x"}


def test_threads_share_an_instance(fs):
    def work(n):
        fs.makedirs(f"b/{n}")
        fs.pipe(f"b/{n}/k", b"%d" % n)
        return fs.cat(fs.ls(f"b/{n}")[0])

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(work, range(64))) == [b"%d" % n for n in range(64)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_uses_the_same_instance(fs, gcs):
    gcs.put("b", "k", b"x")
    assert sync(fs.loop, fs._ls, "b") == ["b/k"]

    def child():
        fs.pipe("b/child", sync(fs.loop, fs._cat, "b/k") + fs.cat("b/k"))

    with fs.open("b/parent", "wb") as file:
        file.write(b"half")
        (process := multiprocessing.get_context("fork").Process(target=child)).start()
        process.join()
        assert gcs.names("b") == ["child", "k"]
    assert fs.cat(["b/child", "b/parent"]) == {"b/child": b"xx", "b/parent": b"half"}


def test_instances_share_nothing_across_credentials(gcs):
    gcs.require_auth()
    gcs.put("b", "k", b"x")
    allowed = GsFileSystem(token=(token := gcs.issue_token()))
    assert allowed.open("b/k").read() == b"x"
    with pytest.raises(PermissionError):
        GsFileSystem(token="anon").open("b/k")
    assert token not in repr(allowed) + repr(allowed.core)


def test_a_pickle_holds_no_fetched_token(gcs):
    gcs.require_auth()
    gcs.put("b", "k", b"x")
    grant = {"refresh_token": "r", "client_id": "i", "client_secret": "s"}
    fs = GsFileSystem(token=Credentials(None, token_uri=gcs.token_url, **grant))
    pickled = pickle.dumps(fs.open("b/k"))
    fetched = gcs.requests("GET")[-1].headers["authorization"].split()[1]
    assert fetched.encode() not in pickled
    assert pickle.loads(pickled).read() == b"x"


def test_json_keeps_the_options(gcs):
    fs = GsFileSystem(endpoint_url=gcs.url, version_aware=True, skip_instance_cache=True)
    copy = fsspec.AbstractFileSystem.from_json(fs.to_json())
    assert (type(copy), copy.version_aware, copy.fsid) == (GsFileSystem, True, fs.fsid)


def test_only_install_takes_gs():
    def served(protocol):
        return fsspec.get_filesystem_class(protocol).__module__.partition(".")[0]

    assert served("gs") == "gcsfs"
    tffs.fsspec.install()
    assert served("gs") == served("gcs") == "tffs"
    assert fsspec.registry.get("s3") is not tffs.fsspec.InstalledS3FileSystem
    assert fsspec.filesystem("gs").unstrip_protocol("b/k") == "gs://b/k"
    tffs.fsspec.install(s3=True)
    assert served("s3") == "tffs"
    tffs.fsspec.uninstall()
    assert served("gs") == "gcsfs"


def test_spawned_workers_inherit_install():
    tffs.fsspec.install()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(fsspec.get_filesystem_class, ["gs"]) is tffs.fsspec.GCSFileSystem


def test_an_unchanged_program_gets_tffs_from_the_environment(gcs):
    gcs.put("b", "k", b"x")
    program = "import fsspec; f = fsspec.open('gs://b/k').open(); print(f.read(), f.__module__)"
    path = python("-m", "tffs.fsspec", "gs", "s3")
    assert python("-c", program, PYTHONPATH=path) == "b'x' tffs.fsspec.files"


def test_a_plugin_registered_later_gets_a_protocol(request):
    tffs.register(dataclasses.replace(tffs_memory.plugin, schemes=("my-kv",)))
    request.addfinalizer(lambda: registry.unregister("my-kv"))
    with fsspec.open("tffs+my-kv://later", "wb") as file:
        file.write(b"x")
    fs = pickle.loads(pickle.dumps(fsspec.filesystem("tffs+my-kv")))
    assert fs.cat("later") == tffs.read_bytes("my-kv://later") == b"x"
    fs.rm("later")


PLUGIN = """
import dataclasses, tffs_memory
plugin = dataclasses.replace(tffs_memory.plugin, schemes=("kv",))
"""
USE = """
fs = fsspec.filesystem("tffs+kv")
fs.pipe("k", b"x")
print(fs.cat("k"))
"""


def test_a_plugin_registered_earlier_gets_a_protocol():
    program = f"{PLUGIN}import tffs; tffs.register(plugin); import fsspec, tffs.fsspec{USE}"
    assert python("-c", program) == "b'x'"


def test_an_installed_plugin_needs_no_import(tmp_path):
    (tmp_path / "kv.py").write_text(PLUGIN)
    (info := tmp_path / "kv-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: kv\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[tffs.plugins]\nkv = kv:plugin\n[fsspec.specs]\ntffs+kv = tffs.fsspec:KvFileSystem\n"
    )
    assert python("-c", f"import fsspec{USE}", PYTHONPATH=str(tmp_path)) == "b'x'"


def test_a_missing_plugin_is_named():
    with pytest.raises(NotImplementedError, match="no plugin serves absent://"):
        tffs.fsspec.AbsentFileSystem()


def test_a_first_read_imports_nothing_heavy(gcs):
    gcs.put("b", "k")
    heavy = {"aiohttp", "botocore", "gcsfs", "google.auth", "google.cloud.storage", "tffs.transfer"}
    program = "import fsspec, sys; fsspec.filesystem('tffs+gs').cat('b/k'); print(*sys.modules)"
    assert heavy.isdisjoint(python("-c", program).split())
