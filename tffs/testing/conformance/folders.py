"""Checks of listing, creating and deleting."""

import pytest

from tffs import errors
from tffs.plugin import Query
from tffs.testing.conformance.subject import LISTING, TREE, Subject


class FolderChecks:
    @pytest.fixture
    def tree(self, subject: Subject) -> str:
        """The URL of a folder that holds `TREE`."""
        subject.need(*LISTING)
        return subject.plant()

    def test_root_starts_as_an_empty_folder(self, subject: Subject) -> None:
        subject.need(*LISTING)
        assert subject.fs.is_directory(subject.root)
        assert subject.fs.get_children(subject.root) == []

    def test_children_are_bare_names(self, subject: Subject, tree: str) -> None:
        for url in (tree, tree + "/"):
            assert subject.fs.get_children(url) == ["a", "a-b", "a.b", "a0"]

    def test_entries_are_sorted_and_described(self, subject: Subject, tree: str) -> None:
        entries = subject.fs.entries(tree, Query())
        found = [(name, None if stat.is_directory else stat.size) for name, stat in entries]
        assert found == [("a-b", 1), ("a.b", 2), ("a/", None), ("a0", 5)]

    def test_recursive_listing_obeys_its_query(self, subject: Subject, tree: str) -> None:
        for query in (
            Query(recursive=True, detail="kinds"),
            Query(recursive=True, prefix="a/"),
            Query(recursive=True, prefix="none"),
            Query(recursive=True, start="a.b", end="a/d", detail="sizes"),
        ):
            found = [n for n, stat in subject.fs.entries(tree, query) if not stat.is_directory]
            assert found == list(filter(query.admits, TREE)), query

    def test_listing_is_not_cached(self, subject: Subject, tree: str) -> None:
        before = subject.fs.get_children(tree)
        subject.put("t/z", b"")
        assert subject.fs.get_children(tree) == [*before, "z"]

    def test_listing_a_missing_folder_fails(self, subject: Subject) -> None:
        subject.need(*LISTING)
        subject.put("folder/f", b"")
        with pytest.raises(errors.NotFoundError):
            subject.fs.get_children(subject.url("fold"))

    def test_listing_a_file_fails(self, subject: Subject) -> None:
        subject.need(*LISTING)
        url = subject.put("f", b"")
        with pytest.raises(errors.NotDirectoryError):
            subject.fs.get_children(url)

    def test_folders_are_told_from_files(self, subject: Subject, tree: str) -> None:
        found = [subject.fs.is_directory(f"{tree}/{name}") for name in ("a", "a/", "a0", "none")]
        assert found == [True, True, False, False]

    def test_folder_has_no_file_size(self, subject: Subject, tree: str) -> None:
        with pytest.raises(errors.IsDirectoryError):
            subject.fs.get_file_size(tree)

    def test_glob_finds_what_matches(self, subject: Subject, tree: str) -> None:
        assert subject.client.glob(f"{tree}/a?b") == [f"{tree}/a-b", f"{tree}/a.b"]
        assert subject.client.glob(f"{tree}/**/[cd]") == [f"{tree}/a/b/c", f"{tree}/a/d"]

    def test_created_folder_is_empty_and_listed(self, subject: Subject) -> None:
        subject.need("create_dir")
        subject.fs.create_dir(url := subject.url("d"))
        assert subject.fs.is_directory(url)
        if subject.has(*LISTING):
            assert [subject.fs.get_children(u) for u in (subject.root, url)] == [["d"], []]

    @pytest.mark.parametrize("name", ["d", "d/f"])
    def test_create_dir_refuses_a_taken_name(self, subject: Subject, name: str) -> None:
        subject.need("create_dir")
        subject.put("d/f", b"x")
        with pytest.raises(errors.AlreadyExistsError):
            subject.fs.create_dir(subject.url(name))

    def test_makedirs_makes_parents_and_can_be_repeated(self, subject: Subject) -> None:
        subject.need("create_dir", "recursively_create_dir")
        for _ in range(2):
            subject.fs.makedirs(subject.url("a/b/c"))
        assert all(subject.fs.is_directory(subject.url(name)) for name in ("a", "a/b", "a/b/c"))

    def test_makedirs_refuses_a_file(self, subject: Subject) -> None:
        subject.need("create_dir", "recursively_create_dir")
        url = subject.put("f", b"x")
        with pytest.raises(errors.NotDirectoryError):
            subject.fs.makedirs(url)

    def test_delete_file_takes_only_that_file(self, subject: Subject) -> None:
        subject.need("delete_file")
        paths = [subject.put(name, b"x") for name in ("f*", "f*2", "fa")]
        subject.fs.delete_file(paths[0])
        assert subject.fs.paths_exist(paths) == [False, True, True]

    @pytest.mark.parametrize(
        ("op", "name", "error"),
        [
            ("delete_file", "missing", errors.NotFoundError),
            ("delete_file", "d", errors.IsDirectoryError),
            ("delete_dir", "missing", errors.NotFoundError),
            ("delete_dir", "d/f", errors.NotDirectoryError),
            ("delete_dir", "d", errors.FailedPreconditionError),
        ],
    )
    def test_wrong_delete_is_refused(
        self, subject: Subject, op: str, name: str, error: type[OSError]
    ) -> None:
        subject.need(op)
        kept = subject.put("d/f", b"x")
        with pytest.raises(error):
            getattr(subject.fs, op)(subject.url(name))
        assert subject.fs.exists(kept)

    def test_empty_folder_is_deleted(self, subject: Subject) -> None:
        subject.need("create_dir")
        subject.need("delete_dir")
        subject.fs.create_dir(url := subject.url("d"))
        subject.fs.delete_dir(url)
        assert not subject.fs.exists(url)

    def test_recursive_delete_spares_the_neighbours(self, subject: Subject, tree: str) -> None:
        subject.need("delete_recursively", "delete_file")
        subject.fs.delete_recursively(f"{tree}/a")
        subject.fs.delete_recursively(f"{tree}/a0")
        assert subject.fs.get_children(tree) == ["a-b", "a.b"]

    def test_recursive_delete_of_nothing_fails(self, subject: Subject) -> None:
        subject.need("delete_recursively", "delete_file")
        with pytest.raises(errors.NotFoundError):
            subject.fs.delete_recursively(subject.url("missing"))

    def test_folder_is_moved(self, subject: Subject, tree: str) -> None:
        subject.need("rename_file", "delete_file")
        subject.client.move(tree, moved := subject.url("moved"))
        assert (subject.files(moved), subject.fs.exists(tree)) == (TREE, False)

    def test_bucket_in_use_is_neither_made_nor_deleted(self, subject: Subject) -> None:
        subject.need("create_bucket", "delete_bucket")
        kept = subject.put("f", b"x")
        # A root below a bucket's top is not a bucket at all.
        if subject.has("create_bucket"):
            with pytest.raises((errors.AlreadyExistsError, errors.InvalidArgumentError)):
                subject.fs.create_bucket(subject.root)
        if subject.has("delete_bucket"):
            with pytest.raises((errors.FailedPreconditionError, errors.InvalidArgumentError)):
                subject.fs.delete_bucket(subject.root)
        assert subject.fs.exists(kept)
