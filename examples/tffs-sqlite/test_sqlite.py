import pytest

from tffs.testing import PluginConformance


class TestSqlite(PluginConformance):
    @pytest.fixture
    def root(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        return "sqlite://test.db"
