"""Checks of the coroutines, and of the bulk calls that are built on them."""

from pathlib import Path

import pytest

from tffs.kit import loop
from tffs.testing.conformance.subject import LISTING, TREE, Subject


class BulkChecks:
    def test_many_files_are_read_in_order(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        contents = [b"%d" % number for number in range(6)]
        paths = [subject.put(data.decode(), data) for data in contents]
        assert list(subject.client.read_many(paths)) == contents

    def test_tree_is_downloaded(self, subject: Subject, tmp_path: Path) -> None:
        subject.need("new_random_access_file")
        subject.need(*LISTING)
        folder = tmp_path / "downloaded"
        subject.client.copy(subject.plant(), folder, recursive=True)
        files = filter(Path.is_file, folder.rglob("*"))
        assert {str(file.relative_to(folder)): file.read_bytes() for file in files} == TREE

    def test_tree_is_copied(self, subject: Subject) -> None:
        subject.need("new_writable_file")
        subject.need(*LISTING)
        subject.client.copy(subject.plant(), copy := subject.url("copy"), recursive=True)
        assert subject.files(copy) == TREE

    def test_coroutine_writes_a_file(self, subject: Subject) -> None:
        subject.need("async.write")
        url = subject.put("f", b"old and longer")
        loop.run(subject.fs.aio.write(url, b"new"))
        assert subject.without("asynchronous").read(url) == b"new"

    def test_coroutine_copies_a_file(self, subject: Subject) -> None:
        subject.need("async.copy")
        source, target = subject.put("source", b"new"), subject.put("target", b"old and longer")
        loop.run(subject.fs.aio.copy_file(source, target))
        assert [subject.fs.read(source), subject.fs.read(target)] == [b"new", b"new"]

    def test_delete_many_answers_for_each(self, subject: Subject) -> None:
        subject.need("async.delete_many")
        paths = [subject.put(name, b"x") for name in ("a", "b +%&<", "kept")]
        doomed = [(url, subject.fs.stat(url)) for url in paths[:2]]
        for _ in range(2):  # The second time they have gone, which is what was asked for.
            assert list(loop.run(subject.fs.aio.delete_many(doomed))) == [None, None]
        assert subject.fs.paths_exist(paths) == [False, False, True]

    def test_delete_many_spares_a_newer_version(self, subject: Subject) -> None:
        subject.need("async.delete_many")
        listed = subject.fs.stat(url := subject.put("f", b"old"))
        if listed.version is None:
            pytest.skip("the plugin's files have no version")
        subject.put("f", b"new")
        loop.run(subject.fs.aio.delete_many([(url, listed)]))
        assert subject.fs.read(url) == b"new"
