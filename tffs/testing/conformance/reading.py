"""Checks of reading and describing files."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tffs import errors
from tffs.testing.conformance.subject import LISTING, Subject, noise

ODD_NAMES = (
    *("with space", " padded ", "plus+sign", "100%", "a%2Fb", "a%20b", "hash#1", "what?x=1"),
    *("star*", "[set]", "{brace}", "quote'\"", "back\\slash", "a&b<c>", "colon:", "semi;colon"),
    *(".hidden", "dots..", "-dash", "~tilde", "ünïcödé", "日本語", "🙂", "x" * 200),
)


class ReadingChecks:
    def test_unknown_option_is_refused(self, subject: Subject) -> None:
        ops = subject.plugin.filesystem
        assert ops and ops.init
        with pytest.raises((ValueError, TypeError), match="no_such_option"):
            ops.init({"no_such_option": 1})

    @pytest.mark.parametrize("size", [0, 1, (1 << 20) + 3])
    def test_file_reads_back(self, subject: Subject, size: int) -> None:
        subject.need("new_random_access_file")
        url = subject.put("f", data := noise(size))
        with subject.client.open(url, "rb") as file:
            assert file.read() == data

    def test_read_is_short_only_at_the_end(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        url = subject.put("f", data := noise(size := 300_000))
        spans = [(7, 200_000), (0, 1), (0, size), (size - 2, 10), (size, 1), (size + 9, 1), (3, 4)]
        with subject.fs.open_reader(url) as reader:
            for offset, n in spans:
                assert reader.read(offset, n) == data[offset : offset + n], (offset, n)

    def test_read_into_gives_zero_only_at_the_end(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        url = subject.put("f", data := noise(1000))
        buffer, found = memoryview(bytearray(300)), b""
        with subject.fs.open_reader(url) as reader:
            while len(found) <= len(data) and (count := reader.read_into(len(found), buffer)):
                found += buffer[:count]
        assert found == data

    def test_ranges_mean_what_slices_do(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        url = subject.put("f", data := noise(100))
        spans = [
            (0, None),
            (5, 9),
            (-7, None),
            (-500, None),
            (3, -3),
            (9, 5),
            (90, 500),
            (100, 101),
        ]
        for start, stop in spans:
            assert subject.fs.read(url, start, stop) == data[start:stop], (start, stop)

    def test_threads_share_a_reader(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        url = subject.put("f", data := noise(200_000))
        offsets = range(0, len(data), 997)
        with subject.fs.open_reader(url) as reader, ThreadPoolExecutor(8) as pool:
            found = list(pool.map(lambda offset: reader.read(offset, 5000), offsets))
        assert [o for o, got in zip(offsets, found, strict=True) if got != data[o : o + 5000]] == []

    def test_opening_a_missing_file_fails(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        with pytest.raises(errors.NotFoundError):
            subject.fs.open_reader(subject.url("missing"))

    def test_opening_a_folder_fails(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        subject.need(*LISTING)
        subject.put("d/f", b"x")
        with pytest.raises(errors.IsDirectoryError):
            subject.fs.open_reader(subject.url("d"))

    @pytest.mark.parametrize("size", [0, 5000])
    def test_region_holds_the_file(self, subject: Subject, size: int) -> None:
        subject.need("new_read_only_memory_region_from_file", "new_random_access_file")
        assert subject.fs.map(subject.put("f", data := noise(size))) == data

    def test_stat_describes_a_file(self, subject: Subject) -> None:
        found = subject.fs.stat(subject.put("f", b"12345"))
        assert (found.size, found.is_directory) == (5, False)

    def test_open_file_knows_its_size(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        with subject.fs.open_reader(subject.put("f", b"12345")) as reader:
            assert reader.stat().size == 5

    def test_stated_checksum_is_right(self, subject: Subject) -> None:
        # The check value in CRC32C's definition.
        assert subject.fs.stat(subject.put("f", b"123456789")).crc32c in (None, 0xE3069283)

    @pytest.mark.parametrize("name", ["missing", "fil", "file/below"])
    def test_stat_of_an_absent_path_fails(self, subject: Subject, name: str) -> None:
        subject.put("file", b"x")
        with pytest.raises(errors.NotFoundError):
            subject.fs.stat(subject.url(name))

    def test_existence_is_reported(self, subject: Subject) -> None:
        paths = [subject.url("missing"), subject.put("f", b"")]
        assert list(map(subject.fs.exists, paths)) == [False, True]
        assert subject.fs.paths_exist(paths) == [False, True]

    def test_absence_is_not_cached(self, subject: Subject) -> None:
        assert not subject.fs.exists(subject.url("f"))
        assert subject.fs.exists(subject.put("f", b"x"))

    def test_flushing_caches_loses_nothing(self, subject: Subject) -> None:
        url = subject.put("f", b"kept")
        subject.fs.flush_caches()
        assert subject.fs.get_file_size(url) == 4

    def test_odd_names_are_opaque(self, subject: Subject) -> None:
        subject.need("new_random_access_file")
        paths = {name: subject.put(f"odd +%/{name}", name.encode()) for name in ODD_NAMES}
        assert [name for name, url in paths.items() if subject.fs.read(url) != name.encode()] == []
        if subject.has(*LISTING):
            assert subject.fs.get_children(subject.url("odd +%")) == sorted(ODD_NAMES)

    def test_flat_keys_are_not_tidied(self, subject: Subject) -> None:
        if not subject.plugin.flat_keys:
            pytest.skip("the plugin does not have flat_keys")
        names = ("a", "a/b", "a//b", "a/./b", "a/c/../b")
        paths = [subject.put(name, name.encode()) for name in names]
        assert tuple(subject.fs.read(url).decode() for url in paths) == names

    def test_real_names_tell_files_apart(self, subject: Subject) -> None:
        one, other = subject.put("d/one", b""), subject.put("d/other", b"")
        real_name = subject.fs.real_name
        assert real_name(one) != real_name(other)
        assert real_name(one).startswith(real_name(subject.url("d")) + "/")

    def test_signing_gives_a_link_or_asks_for_a_key(self, subject: Subject) -> None:
        subject.need("sign_url")
        url = subject.put("f", b"x")
        try:
            link = subject.fs.sign_url(url, 60)
        except (errors.UnauthenticatedError, errors.FailedPreconditionError):
            return  # Not all credentials can sign.
        assert "://" in link
