"""Checks of writing, copying and renaming files."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tffs import errors
from tffs.testing.conformance.subject import LISTING, Subject, noise

_LARGE = 9 << 20  # more than one part of an upload


class WritingChecks:
    @pytest.fixture
    def target(self, subject: Subject) -> str:
        """The URL of a file that is yet to be written."""
        subject.need("new_writable_file")
        return subject.url("target")

    def test_pieces_are_joined(self, subject: Subject, target: str) -> None:
        with subject.fs.open_writer(target) as writer:
            for piece in (b"a", b"", bytearray(b"bc"), memoryview(b"def")):
                writer.append(piece)
                writer.flush()
            assert writer.tell() == 6
        assert subject.fs.read(target) == b"abcdef"

    def test_large_file_is_whole(self, subject: Subject, target: str) -> None:
        subject.fs.write(target, data := noise(_LARGE))
        assert subject.fs.read(target) == data

    def test_callers_buffer_is_not_kept(self, subject: Subject, target: str) -> None:
        buffer = bytearray(b"first")
        with subject.fs.open_writer(target) as writer:
            writer.append(memoryview(buffer))
            buffer[:] = b"later"
        assert subject.fs.read(target) == b"first"

    def test_new_file_appears_only_on_close(self, subject: Subject, target: str) -> None:
        with subject.fs.open_writer(target) as writer:
            writer.append(b"new")
            assert not subject.fs.exists(target)
        assert subject.fs.exists(target)

    def test_old_content_stays_until_close(self, subject: Subject, target: str) -> None:
        subject.fs.write(target, b"old and longer")
        with subject.fs.open_writer(target) as writer:
            writer.append(b"new")
            assert subject.fs.read(target) == b"old and longer"
        assert subject.fs.read(target) == b"new"

    @pytest.mark.parametrize("size", [3, _LARGE])
    def test_aborted_write_changes_nothing(self, subject: Subject, target: str, size: int) -> None:
        subject.fs.write(target, b"old")
        for url in (target, subject.url("new")):
            writer = subject.fs.open_writer(url)
            writer.append(bytes(size))
            writer.abort()
        # A few bytes prove it, and a failure's diff of megabytes takes seconds.
        assert subject.fs.read(target, 0, 16) == b"old"
        assert not subject.fs.exists(subject.url("new"))
        if subject.has(*LISTING):
            assert subject.fs.get_children(subject.root) == ["target"]

    def test_sync_publishes_and_stays_open(self, subject: Subject, target: str) -> None:
        with subject.fs.open_writer(target) as writer:
            if not writer.can_sync:
                pytest.skip("the plugin has no sync")
            writer.append(b"one")
            writer.sync()
            assert subject.fs.read(target) == b"one"
            writer.append(b"two")
        assert subject.fs.read(target) == b"onetwo"

    def test_reader_sees_one_version(self, subject: Subject, target: str) -> None:
        subject.fs.write(target, old := noise(size := 3 << 19))
        with subject.fs.open_reader(target) as reader:
            assert reader.read(0, 10) == old[:10]
            subject.fs.write(target, noise(size, seed=1))
            with contextlib.suppress(errors.AbortedError):
                assert reader.read(size - 10, 10) == old[-10:]

    def test_version_changes_with_the_content(self, subject: Subject, target: str) -> None:
        subject.fs.write(target, b"one")
        before = subject.fs.stat(target).version
        subject.fs.write(target, b"two")
        assert before is None or subject.fs.stat(target).version != before

    def test_racing_writers_do_not_blend(self, subject: Subject, target: str) -> None:
        with subject.fs.open_writer(target) as last:
            last.append(b"aa")
            subject.fs.write(target, b"bbbbbb")
            last.append(b"aa")
        assert subject.fs.read(target) == b"aaaa"

    def test_threads_write_their_own_files(self, subject: Subject, target: str) -> None:
        def round_trip(number: int) -> bool:
            subject.fs.write(f"{target}{number}", data := noise(2000, number))
            return subject.fs.read(f"{target}{number}") == data

        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(round_trip, range(16)))

    def test_writing_to_a_folder_fails(self, subject: Subject, target: str) -> None:
        subject.need(*LISTING)
        inside = subject.put("target/f", b"kept")
        with pytest.raises(errors.IsDirectoryError):
            subject.fs.write(target + "/" * subject.plugin.flat_keys, b"x")
        assert subject.fs.read(inside) == b"kept"

    def test_one_exclusive_writer_wins(self, subject: Subject, target: str) -> None:
        if not subject.fs.binding.takes("new_writable_file", "exclusive"):
            pytest.skip("new_writable_file does not take `exclusive`")
        created = []
        with (
            contextlib.suppress(errors.AlreadyExistsError),
            subject.fs.open_writer(target, exclusive=True) as slow,
        ):
            slow.append(b"slow")
            with contextlib.suppress(errors.AlreadyExistsError):
                subject.fs.write(target, b"fast", exclusive=True)
                created.append(b"fast")
            slow.close()
            created.append(b"slow")
        assert created == [subject.fs.read(target)]

    def test_append_creates_and_then_extends(self, subject: Subject) -> None:
        subject.need("new_appendable_file")
        url = subject.url("log")
        for start, piece in ((0, b"one"), (3, b"two"), (6, b"")):
            with subject.fs.open_writer(url, append=True) as writer:
                assert writer.tell() == start
                writer.append(piece)
        assert subject.fs.read(url) == b"onetwo"

    def test_append_loses_no_other_appenders_bytes(self, subject: Subject) -> None:
        subject.need("new_appendable_file")
        url = subject.put("log", b"0")
        with (
            contextlib.suppress(errors.AbortedError),
            subject.fs.open_writer(url, append=True) as slow,
        ):
            slow.append(b"s")
            with subject.fs.open_writer(url, append=True) as fast:
                fast.append(b"f")
        assert subject.fs.read(url) in (b"0f", b"0fs", b"0sf")

    def test_copy_replaces_the_target(self, subject: Subject, target: str) -> None:
        source = subject.put("a +%#?", b"new")
        subject.fs.write(target, b"old and longer")
        subject.fs.copy_file(source, target)
        assert [subject.fs.read(source), subject.fs.read(target)] == [b"new", b"new"]

    def test_failed_copy_keeps_the_target(self, subject: Subject, target: str) -> None:
        subject.fs.write(target, b"old")
        with pytest.raises(errors.NotFoundError):
            subject.fs.copy_file(subject.url("missing"), target)
        assert subject.fs.read(target) == b"old"

    def test_move_replaces_the_target(self, subject: Subject, target: str) -> None:
        subject.need("rename_file", "delete_file")
        source = subject.put("a +%#?", b"new")
        subject.fs.write(target, b"old and longer")
        subject.client.move(source, target)
        assert (subject.fs.exists(source), subject.fs.read(target)) == (False, b"new")

    def test_failed_rename_keeps_the_target(self, subject: Subject, target: str) -> None:
        subject.need("rename_file")
        subject.fs.write(target, b"old")
        with pytest.raises(errors.NotFoundError):
            subject.fs.binding.call(
                "rename_file", subject.url("missing"), subject.fs.binding.name(target)
            )
        assert subject.fs.read(target) == b"old"

    def test_concatenate_keeps_the_order(self, subject: Subject, target: str) -> None:
        one, two = subject.put("one", b"1"), subject.put("two", b"22")
        subject.fs.concatenate(target, [two, one, two])
        assert subject.fs.read(target) == b"22122"

    def test_own_join_looks_at_its_sources(self, subject: Subject, target: str) -> None:
        subject.need("concatenate")
        # Called directly, since dispatch would take over from an op that declines everything.
        with pytest.raises(errors.NotFoundError):
            subject.fs.binding.call("concatenate", target, [subject.url("missing")])
        assert not subject.fs.exists(target)

    def test_metadata_is_set_and_removed(self, subject: Subject) -> None:
        subject.need("update_metadata")
        url = subject.put("f", b"kept")
        subject.fs.update_metadata(url, metadata={"stays": "1", "goes": "2"})
        given = subject.fs.update_metadata(url, metadata={"goes": None})
        assert given.metadata == subject.fs.stat(url).metadata == {"stays": "1"}
        assert subject.fs.read(url) == b"kept"

    def test_sweep_spares_a_live_writer(self, subject: Subject, target: str) -> None:
        subject.need("remove_abandoned_writes")
        with subject.fs.open_writer(target) as writer:
            writer.append(b"alive")
            subject.fs.remove_abandoned_writes(subject.root)
        assert subject.fs.read(target) == b"alive"
