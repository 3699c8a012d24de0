"""The suite passes sound plugins, however small, and fails each deliberately broken one."""

import contextlib
import dataclasses
import inspect
import itertools
import uuid

import pytest

import tffs
import tffs_memory as ram
from tffs import errors
from tffs.dispatch import registry
from tffs.plugin import AsyncOps, FilesystemOps, Plugin, RandomAccessFileOps, Stat, urls
from tffs.testing import PluginConformance
from tffs.testing.conformance.subject import Subject


class TestThreeOps(PluginConformance):
    @pytest.fixture
    def files(self):
        return {}

    @pytest.fixture
    def put(self, files):
        return lambda name, data: files.update({f"tiny://{name}": data})

    @pytest.fixture
    def root(self, files):
        def open_file(state, url):
            if url not in files:
                raise FileNotFoundError
            return files[url]

        ops = FilesystemOps(
            init=lambda options: errors.check_options(options, (), "tiny://"),
            cleanup=id,
            new_random_access_file=open_file,
        )
        reading = RandomAccessFileOps(read=lambda data, at, n: data[at : at + n], cleanup=id)
        tffs.register(Plugin(schemes=("tiny",), filesystem=ops, random_access_file=reading))
        yield "tiny://"
        registry.unregister("tiny")


def filesystem(**slots):
    return {"filesystem": dataclasses.replace(ram.plugin.filesystem, **slots)}


def reading(**slots):
    return {"random_access_file": dataclasses.replace(ram.plugin.random_access_file, **slots)}


def writing(**slots):
    return {"writable_file": dataclasses.replace(ram.plugin.writable_file, **slots)}


def unimplemented(*args):
    raise errors.UnimplementedError("not yet")


def publish_at_once(draft, data):
    draft.append(data)
    draft.publish()


def check_exclusive_only_at_open(root, url, *, exclusive=False):
    ram.Draft(root, url, exclusive=exclusive)
    return ram.Draft(root, url)


def delete_quietly(root, url):
    with contextlib.suppress(FileNotFoundError):
        ram.delete_file(root, url)


def delete_whatever_is_there(root, url):
    folder, name = ram._locate(root, url)
    folder.pop(name, None)


def copy_without_the_last_byte(root, source, target):
    draft = ram.Draft(root, target)
    draft.append(ram.open_file(root, source).buffer[:-1])
    draft.publish()


async def stat_everything(root, url):
    return Stat(1)


BROKEN = {
    "ignores options": (filesystem(init=lambda options: ram._root), "unknown_option"),
    "reads short": (
        reading(read=lambda file, at, n: file.buffer[at : at + min(n, 65536)]),
        "read_is_short",
    ),
    "commits on abort": (writing(cleanup=ram.Draft.publish), "aborted_write"),
    "publishes early": (writing(append=publish_at_once), "new_file_appears"),
    "syncs nothing": (writing(sync=lambda draft: None), "sync_publishes"),
    "miscounts": (writing(tell=lambda draft: 0), "pieces_are_joined"),
    "races in mode x": (
        filesystem(new_writable_file=check_exclusive_only_at_open),
        "one_exclusive",
    ),
    "truncates to append": (
        filesystem(new_appendable_file=ram.new_writable_file),
        "append_creates",
    ),
    "cuts names at #": (
        filesystem(translate_name=lambda root, url: url.partition("#")[0]),
        "odd_names",
    ),
    "lists whole URLs": (
        filesystem(
            get_children=lambda r, u: [urls.as_folder(u) + n for n in ram.get_children(r, u)]
        ),
        "children_are_bare",
    ),
    "hides a missing file": (filesystem(delete_file=delete_quietly), "wrong_delete"),
    "deletes full folders": (filesystem(delete_dir=delete_whatever_is_there), "wrong_delete"),
    "copies wrongly": (filesystem(copy_file=copy_without_the_last_byte), "override_has"),
    "declares copy_file": (filesystem(copy_file=unimplemented), "copy_replaces"),
    "declares rename_file": (filesystem(rename_file=unimplemented), "failed_rename"),
    "declares concatenate": (filesystem(concatenate=unimplemented), "own_join"),
    "declares sign_url": (filesystem(sign_url=unimplemented), "signing"),
    "globs nothing": (filesystem(get_matching_paths=lambda root, p: []), "overrides_that_look"),
    "has a wrong coroutine": ({"asynchronous": AsyncOps(stat=stat_everything)}, "overrides_that"),
}


def failures(tables, check):
    """Run the suite's `check` on ram:// with `tables` swapped in, and count the failed cases."""
    (method,) = [m for n, m in inspect.getmembers(PluginConformance()) if f"test_{check}" in n]
    cases = [{}]
    for mark in getattr(method, "pytestmark", ()):
        names, values = mark.args
        rows = [
            {names: v} if isinstance(names, str) else zip(names, v, strict=True) for v in values
        ]
        cases = [case | dict(row) for case, row in itertools.product(cases, rows)]
    tffs.register(dataclasses.replace(ram.plugin, schemes=("broken",), **tables))
    try:
        return sum(fails(method, case) for case in cases)
    finally:
        registry.unregister("broken")


def fails(method, case):
    tffs.makedirs(place := f"ram://{uuid.uuid4().hex}")
    subject = Subject(place.replace("ram", "broken"), {}, None)
    fixtures = {"subject": lambda: subject, "target": lambda: subject.url("target")}
    fixtures["tree"] = subject.plant
    wanted = inspect.signature(method).parameters
    try:
        method(**case, **{name: make() for name, make in fixtures.items() if name in wanted})
    except pytest.skip.Exception:
        return False
    except (AssertionError, OSError, pytest.fail.Exception):
        return True
    finally:
        tffs.remove(place, recursive=True)
    return False


@pytest.mark.parametrize("defect", BROKEN)
def test_defect_fails_the_check_that_the_sound_plugin_does_not(defect):
    tables, check = BROKEN[defect]
    assert failures({}, check) == 0
    assert failures(tables, check) > 0
