"""plugins, emulator, checkpoint and --scheduler."""

import os
import signal
import sys
from pathlib import Path

import pytest

import tffs

CHECKPOINTS = Path(__file__).parents[1] / "tensorflow_parity" / "records"


def test_plugins_shows_the_origin_and_only_the_plugins_own_ops(cli):
    text = cli("plugins", "ram").data.decode()
    assert text.startswith("ram://  from the entry point tffs_memory:plugin\n")
    assert "get_children" in text
    assert "sign_url" not in text


@pytest.fixture
def broken_plugin(tmp_path):
    (about := tmp_path / "broken-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[tffs.plugins]\nbad = no_such_module:plugin\n")
    return {"PYTHONPATH": str(tmp_path)}


def test_plugins_says_why_one_failed_and_goes_on(process, broken_plugin):
    lines = process("plugins", env=broken_plugin).lines
    assert "No module named 'no_such_module'" in lines[0]
    assert "gs://  from the entry point tffs_gcs:plugin" in lines


def test_a_plugin_that_was_asked_for_and_fails_is_an_error(process, broken_plugin):
    assert "reinstall" in process("plugins", "bad", env=broken_plugin, status=1).err


def test_emulator_runs_a_command_and_gives_its_status(process):
    script = 'echo hi | "$0" -m tffs cp - gs://demo/k && "$0" -m tffs cat gs://demo/k; exit 7'
    command = ["sh", "-c", script, sys.executable]
    assert process("emulator", "--bucket", "demo", "--", *command, status=7).data == b"hi\n"


def test_emulator_names_a_command_that_does_not_exist(process):
    assert "cannot run ./none" in process("emulator", "--", "./none", status=127).err


def test_emulator_serves_until_ctrl_c(spawn, process, monkeypatch):
    server = spawn("emulator", "--bucket", "demo")
    url = server.stdout.readline().decode().strip().removeprefix("export STORAGE_EMULATOR_HOST=")
    assert url.startswith("http://127.0.0.1:")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
    assert tffs.listdir("gs://demo") == []
    assert "in use" in process("emulator", "--port", url.rpartition(":")[2], status=1).err
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0


@pytest.mark.parametrize("library", ["msgspec", "uvloop"])
def test_emulator_without_its_extra_gives_the_install_command(process, tmp_path, library):
    Path("sitecustomize.py").write_text(f"import sys; sys.modules[{library!r}] = None")
    said = process("emulator", env={"PYTHONPATH": str(tmp_path)}, status=1).err
    assert "tffs-io[testing]" in said
    assert said.count("\n") == 1


def test_checkpoint_lists_names_types_and_shapes(cli, gcs):
    cli("cp", "-r", str(CHECKPOINTS / "types"), "gs://b")
    rows = [line.split(maxsplit=2) for line in cli("checkpoint", "gs://b/types/ckpt").lines]
    assert rows[0] == ["bfloat16", "bfloat16", "[2, 3]"]
    assert ["empty", "float32", "[0, 3]"] in rows
    assert "string" in [kind for _, kind, _ in rows]


def test_checkpoint_names_a_prefix_that_has_none(cli):
    assert "nowhere" in cli("checkpoint", "nowhere", status=1).err


@pytest.fixture(scope="module")
def scheduler():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        yield cluster.scheduler_address


def test_cp_on_a_cluster_reports_as_it_does_here(cli, scheduler, make, tree):
    make("d", "a", "sub/b")
    source, target = os.path.abspath("d"), os.path.abspath("e")
    result = cli("cp", "--scheduler", scheduler, "--verbose", f"{source}/*", target)
    assert result.lines == [f"Copied {source}/a to {target}/a"]
    assert "omitting a folder" in result.err
    assert tree("e") == {"a": "a"}


def test_rsync_on_a_cluster(cli, scheduler, make, tree):
    make("d", "a", "sub/b")
    make("e", "extra")
    said = cli("rsync", "-rd", "--scheduler", scheduler, *map(os.path.abspath, "de")).err
    assert "Copied 2 files (6 B)" in said
    assert tree("e") == tree("d")


@pytest.mark.parametrize("command", ["cp", "rsync"])
def test_a_scheduler_that_is_not_there_is_named(cli, make, command):
    make("d", "a")
    assert "nonsense" in cli(command, "-r", "--scheduler", "nonsense://", "d", "e", status=1).err
    assert os.listdir() == ["d"]
