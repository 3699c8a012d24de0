"""Registering plugins, and finding installed ones."""

import dataclasses
import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest

import tffs
from tffs import errors
from tffs.dispatch import registry
from tffs.plugin import (
    AsyncOps,
    FilesystemOps,
    RandomAccessFileOps,
    ReadOnlyMemoryRegionOps,
    WritableFileOps,
)

SOURCE = """
from tffs.plugin import FilesystemOps, Plugin, RandomAccessFileOps

plugin = Plugin(
    schemes=("kv",),
    filesystem=FilesystemOps(
        init=dict, cleanup=id, new_random_access_file=lambda state, url: url.encode()
    ),
    random_access_file=RandomAccessFileOps(read=lambda d, at, n: d[at : at + n], cleanup=id),
)
"""
exec(SOURCE, _namespace := {})
ECHO = _namespace["plugin"]
"""Three ops. Every file holds its own URL."""


def echo(**changes):
    return dataclasses.replace(ECHO, **changes)


def with_ops(**slots):
    return echo(filesystem=dataclasses.replace(ECHO.filesystem, **slots))


def anything(*args):
    pass


async def coroutine(*args):
    pass


@pytest.fixture(autouse=True)
def forget_schemes():
    yield
    for scheme in ("kv", "other"):
        registry.unregister(scheme)
    sys.modules.pop("kv_plugin", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution whose entry point serves kv:// from the given source."""

    def install(source):
        (info := tmp_path / "kv_dist-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: kv-dist\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[tffs.plugins]\nkv = kv_plugin:plugin\n")
        if source:
            (tmp_path / "kv_plugin.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install


def region(**slots):
    return echo(read_only_memory_region=ReadOnlyMemoryRegionOps(**slots))


REFUSALS = {
    "without operations": echo(filesystem=None),
    "filesystem.init is required": with_ops(init=None),
    "filesystem.cleanup is required": with_ops(cleanup=None),
    "random_access_file.cleanup": echo(random_access_file=RandomAccessFileOps(read=anything)),
    "random_access_file.read": echo(random_access_file=RandomAccessFileOps(cleanup=id)),
    "writable_file.cleanup": echo(writable_file=WritableFileOps(append=anything, close=id)),
    "writable_file.close": echo(writable_file=WritableFileOps(append=anything, cleanup=id)),
    "read_only_memory_region.data": region(length=len, cleanup=id),
    "read_only_memory_region.length": region(data=id, cleanup=id),
    "read_only_memory_region.cleanup": region(data=id, length=len),
    "new_random_access_file needs": echo(random_access_file=None),
    "new_writable_file needs": with_ops(new_writable_file=anything),
    "new_appendable_file needs": with_ops(new_appendable_file=anything),
    "region_from_file needs": with_ops(new_read_only_memory_region_from_file=anything),
    "stat is not callable": with_ops(stat="stat"),
    "stat must take 2": with_ops(stat=lambda url: None),
    "delete_dir must take 2": with_ops(delete_dir=lambda state, url, extra: None),
    "stat must be a blocking function": with_ops(stat=coroutine),
    "asynchronous.stat must be a coroutine": echo(asynchronous=AsyncOps(stat=anything)),
    "list_pages must be an async generator": echo(asynchronous=AsyncOps(list_pages=coroutine)),
    "must be a WritableFileOps": echo(writable_file=FilesystemOps()),
    r"interface_version is \(2, 0\)": echo(interface_version=(2, 0)),
    r"interface_version is \(0, 9\)": echo(interface_version=(0, 9)),
    "schemes must be a tuple": echo(schemes="kv"),
    "not a lower-case URL scheme": echo(schemes=("kv", "K V")),
    "threads must be": echo(threads=0),
    "a tffs Plugin is needed": ECHO.filesystem,
}


@pytest.mark.parametrize("defect", REFUSALS)
def test_defect_is_refused_by_name_and_registers_nothing(defect):
    with pytest.raises(errors.FailedPreconditionError, match=defect):
        tffs.register(REFUSALS[defect])
    assert "kv" not in registry.schemes()


def test_every_defect_is_listed_at_once():
    with pytest.raises(errors.FailedPreconditionError, match=r"init.*stat.*new_writable_file"):
        tffs.register(with_ops(init=None, stat=1, new_writable_file=anything))


def test_newer_minor_version_warns_and_works():
    with pytest.warns(UserWarning, match="upgrade tffs"):
        tffs.register(echo(interface_version=(1, 99)))
    assert tffs.read_bytes("kv://k") == b"kv://k"


def test_taken_scheme_leaves_the_plugins_other_schemes_unregistered():
    tffs.register(ECHO)
    with pytest.raises(errors.AlreadyExistsError, match="replace=True"):
        tffs.register(echo(schemes=("other", "kv")))
    assert "other" not in registry.schemes()
    assert registry.registration("kv").plugin is ECHO


def test_replace_takes_over_a_scheme_in_use():
    tffs.register(ECHO)
    tffs.read_bytes("kv://k")
    tffs.register(with_ops(new_random_access_file=lambda state, url: b"new"), replace=True)
    assert tffs.read_bytes("kv://k") == b"new"


def test_refused_replacement_keeps_the_old_plugin():
    tffs.register(ECHO)
    with pytest.raises(errors.FailedPreconditionError):
        tffs.register(with_ops(init=None), replace=True)
    assert tffs.read_bytes("kv://k") == b"kv://k"


def test_threads_and_aliases_share_one_state():
    states = []
    tffs.register(dataclasses.replace(with_ops(init=states.append), schemes=("kv", "other")))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(tffs.read_bytes, ["kv://k", "other://k"] * 8))
    assert len(states) == 1


def test_state_is_cleaned_up_once_when_its_filesystem_goes():
    cleaned = []
    tffs.register(with_ops(cleanup=cleaned.append))
    client = tffs.filesystem("kv", option=1)
    assert not cleaned
    del client
    gc.collect()
    assert cleaned == [{"option": 1}]


def test_three_ops_serve_every_way_of_reading(tmp_path):
    tffs.register(ECHO)
    tffs.copy("kv://key", tmp_path / "copy")
    with tffs.open("kv://key", "rb") as file:
        assert file.read() == tffs.read_bytes("kv://key") == b"kv://key"
    assert (tmp_path / "copy").read_bytes() == b"kv://key"


def test_plugin_is_seen_by_fsspec_and_gfile():
    import tffs.fsspec
    import tffs.gfile

    tffs.register(ECHO)
    assert fsspec.filesystem("tffs+kv").cat_file("tffs+kv://key") == b"kv://key"
    assert tffs.gfile.GFile("kv://key", "rb").read() == b"kv://key"


def test_unknown_scheme_suggests_the_nearest():
    with pytest.raises(errors.UnimplementedError, match=r"no plugin serves rams://.*'ram'"):
        tffs.exists("rams://k")


def test_installed_plugin_is_imported_only_when_used(install):
    install(SOURCE)
    assert "kv" in registry.schemes()
    assert "kv_plugin" not in sys.modules
    assert tffs.read_bytes("kv://k") == b"kv://k"


def test_installed_plugin_owns_its_scheme_before_it_is_loaded(install):
    install(SOURCE)
    with pytest.raises(errors.AlreadyExistsError, match="kv_plugin:plugin"):
        tffs.register(ECHO)


@pytest.mark.parametrize("first", ["import", "use"])
def test_installed_plugin_may_also_register_itself(install, first):
    install(SOURCE + "import tffs; tffs.register(plugin)")
    if first == "import":
        __import__("kv_plugin")
    assert tffs.read_bytes("kv://k") == b"kv://k"


def test_registering_twice_is_harmless():
    tffs.register(ECHO)
    tffs.register(ECHO)
    assert tffs.read_bytes("kv://k") == b"kv://k"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "No module named 'kv_plugin'.*reinstall or upgrade kv-dist"),
        ("raise RuntimeError('no driver')", "no driver.*reinstall or upgrade kv-dist"),
        ("plugin = 3", "a tffs Plugin is needed"),
        (SOURCE.replace('"kv"', '"other"'), "its schemes are"),
        (SOURCE.replace("schemes=", "interface_version=(2, 0), schemes="), "releases .* match"),
    ],
    ids=["missing", "raises", "not a plugin", "other scheme", "other version"],
)
def test_plugin_that_fails_to_load_breaks_only_its_scheme(install, source, message, tmp_path):
    install(source)
    for _ in range(2):
        with pytest.raises(errors.FailedPreconditionError, match=f"kv://.*{message}"):
            tffs.exists("kv://k")
    assert tffs.exists(tmp_path)
    assert tffs.exists("ram://")


def test_broken_plugin_can_be_replaced(install):
    install("raise ImportError")
    tffs.register(ECHO, replace=True)
    assert tffs.read_bytes("kv://k") == b"kv://k"


def test_spawned_worker_finds_an_installed_plugin(install):
    install(SOURCE)
    script = """
import multiprocessing, tffs
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply(tffs.filesystem("kv", option=1).read_bytes, ["kv://k"]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "b'kv://k'\n"
