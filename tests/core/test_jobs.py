"""The arguments of `copy`, `move` and `sync` that are refused before anything is done."""

import pytest

import tffs
from tffs import errors


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    (folder := tmp_path / "logs").mkdir()
    (folder / "log").write_text("new")
    (folder / "log.1").write_text("old")
    monkeypatch.chdir(tmp_path)
    return folder


def test_a_source_is_never_another_pairs_target(logs):
    with pytest.raises(errors.InvalidArgumentError, match="both a source and a target"):
        tffs.move(["logs/log", "logs/log.1"], ["logs/log.1", "logs/log.2"])
    assert {path.name: path.read_text() for path in logs.iterdir()} == {
        "log": "new",
        "log.1": "old",
    }


@pytest.mark.parametrize(
    "call",
    [
        lambda: tffs.sync("logs", ""),
        lambda: tffs.copy("logs", "", recursive=True),
        lambda: tffs.move(["logs/log"], ""),
    ],
)
def test_an_empty_target_is_not_the_working_directory(tmp_path, call):
    with pytest.raises(errors.InvalidArgumentError, match="empty path"):
        call()
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]
