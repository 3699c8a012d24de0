"""fsspec's own suites for its implementations."""

import uuid

import fsspec
import pytest
from fsspec.tests import abstract


class Fixtures(abstract.AbstractFixtures):
    @pytest.fixture(params=["file", "ram", "gs", "s3"])
    def scheme(self, request):
        return request.param

    @pytest.fixture
    def fs_path(self, scheme, request, tmp_path_factory):
        match scheme:
            case "file":
                return str(tmp_path_factory.mktemp("remote"))
            case "ram":
                return uuid.uuid4().hex
            case "gs":
                request.getfixturevalue("gcs")
                return "b"
            case "s3":
                return request.getfixturevalue("s3")

    @pytest.fixture
    def fs(self, scheme, fs_path):
        options = {"auto_mkdir": True} if scheme == "file" else {}
        return fsspec.filesystem(f"tffs+{scheme}", **options)

    @pytest.fixture
    def supports_empty_directories(self, scheme):
        return scheme in ("file", "ram")


class TestCopy(abstract.AbstractCopyTests, Fixtures):
    pass


class TestGet(abstract.AbstractGetTests, Fixtures):
    pass


class TestPut(abstract.AbstractPutTests, Fixtures):
    pass


class TestPipe(abstract.AbstractPipeTests, Fixtures):
    pass


class TestOpen(abstract.AbstractOpenTests, Fixtures):
    pass
