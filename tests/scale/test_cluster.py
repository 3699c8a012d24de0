"""Transfers on a cluster of four worker processes."""

import dataclasses
import os
import re
import subprocess
import sys

import pytest
import servers
from scale.rig import Cluster, Relay, skewed_names, wait_until

import tffs
from tffs import cluster as on_cluster
from tffs import errors
from tffs.dispatch import registry
from tffs.testing.emulator import Fault
from tffs.transfer import Action, Observer, Planner, Rules, Runner

pytestmark = pytest.mark.xdist_group("cluster")

NAMES = skewed_names(300)
MIRROR = Rules(recursive=True, delete=True, keep_mtime=True)


@pytest.fixture(scope="module")
def processes(gcs_emulator_session):
    with Cluster(4, {"STORAGE_EMULATOR_HOST": gcs_emulator_session.url}) as started:
        yield started


@pytest.fixture
def cluster(processes, gcs):
    processes.replenish()
    yield processes
    gcs.clear_faults()
    wait_until(processes.is_idle)


class Recorder(Observer):
    def __init__(self):
        self.steps = []

    def finished(self, step):
        self.steps.append(step)


def seed(gcs, folder, names=NAMES, size=10):
    gcs.seed("b", [f"{folder}/{name}" for name in names], size)


def below(gcs, folder):
    return [name.partition("/")[2] for name in gcs.names("b") if name.startswith(folder + "/")]


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def mirror(cluster, source="gs://b/src", target="gs://b/dst", rules=MIRROR, observer=None):
    return on_cluster.sync(cluster.address, registry.resolve, rules, observer, source, target)


def test_copy_has_the_summary_of_a_local_run(cluster, gcs):
    seed(gcs, "src")
    there = tffs.copy("gs://b/src", "gs://b/dst", recursive=True, scheduler=cluster.address)
    assert below(gcs, "dst") == NAMES
    assert there == tffs.copy("gs://b/src", "gs://b/here", recursive=True)


def test_sync_has_the_summary_and_effect_of_a_local_run(cluster, gcs):
    seed(gcs, "src")
    for folder in ("dst", "here"):
        tffs.copy("gs://b/src", f"gs://b/{folder}", recursive=True, exclude=".*[0-4].json")
        seed(gcs, folder, [f"{name}.old" for name in NAMES] + NAMES[:7], size=3)
    there = tffs.sync("gs://b/src", "gs://b/dst", delete=True, scheduler=cluster.address)
    assert below(gcs, "dst") == NAMES
    assert there == tffs.sync("gs://b/src", "gs://b/here", delete=True)


def test_relative_local_paths_go_up_and_come_back(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "src", NAMES)
    tffs.copy("src/.", "gs://b/up/", recursive=True, scheduler=cluster.address)
    tffs.sync("gs://b/up", "new/back", scheduler=cluster.address)
    files = (path for path in tmp_path.glob("new/**/*") if path.is_file())
    assert {str(p.relative_to(tmp_path / "new/back")): p.read_text() for p in files} == {
        name: name for name in NAMES
    }
    assert sorted(os.listdir(tmp_path)) == ["new", "src"]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("gs://b/src/f", "gs://b/dst/g", ["g", "old"]),
        ("gs://b/src/f", "gs://b/dst", ["f", "old"]),
        ("gs://b/src/d", "gs://b/dst", ["d/x", "old"]),
        (["gs://b/src/f", "gs://b/src/d"], "gs://b/dst", ["d/x", "f", "old"]),
        (["gs://b/src/f", "gs://b/src/d"], ["gs://b/dst/1", "gs://b/dst/2"], ["1", "2/x", "old"]),
    ],
)
def test_the_naming_rule_holds(cluster, gcs, source, target, expected):
    gcs.seed("b", ["src/f", "src/d/x", "dst/old"])
    tffs.copy(source, target, recursive=True, scheduler=cluster.address)
    assert below(gcs, "dst") == expected


def test_streamed_sources_fail_as_in_a_local_run(cluster, gcs):
    gcs.seed("b", ["one/f", "two/f", "two/g"])
    sources = [(f"gs://b/{name}", None) for name in ("one/f", "missing", "two/f", "two/g")]
    settings = registry.resolve, Rules()
    there = on_cluster.copy(cluster.address, *settings, None, iter(sources), "gs://b/dst")
    here = Runner(*settings).run(Planner(*settings).copy(iter(sources), "gs://b/dst"))
    assert (there.copied, there.failed) == (2, 2)
    assert sorted(map(str, there.failures)) == sorted(map(str, here.failures))


def test_the_client_needs_no_access_to_the_bucket(cluster, gcs, monkeypatch):
    seed(gcs, "src", NAMES[:3])
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{servers.free_port()}")
    tffs.metrics.reset()
    tffs.copy("gs://b/src", "gs://b/dst", recursive=True, scheduler=cluster.address)
    assert below(gcs, "dst") == NAMES[:3]
    assert tffs.metrics.total("requests") == 0


def test_skewed_keys_are_shared_out_and_pass_the_client_by(cluster, gcs):
    names = skewed_names(4000)
    seed(gcs, "src", names)
    gcs.set_network(latency=0.04)
    cluster.requests_by_worker("POST")
    with Relay(cluster.address) as relay:
        tffs.copy("gs://b/src", "gs://b/dst", recursive=True, scheduler=relay.address)
    shares, stats = cluster.requests_by_worker("POST"), gcs.stats()
    assert below(gcs, "dst") == names
    assert max(shares) <= 1.5 * sum(shares) / 4
    assert relay.bytes < 0.05 * (stats.bytes_in + stats.bytes_out)


def test_a_killed_workers_range_is_redone_and_counted_once(cluster, gcs):
    seed(gcs, "src")
    gcs.inject(Fault("stall-headers", method="POST", match="part-000000100"))

    def kill_once(summary):
        if summary.copied == len(NAMES) - 1 and len(cluster.workers) == 4 and lone_task(cluster):
            cluster.kill_a_busy_worker()
            gcs.clear_faults()

    summary = tffs.copy(
        "gs://b/src", "gs://b/dst", recursive=True, scheduler=cluster.address, progress=kill_once
    )
    assert len(cluster.workers) == 3
    assert below(gcs, "dst") == NAMES
    assert (summary.copied, summary.bytes) == (len(NAMES), 10 * len(NAMES))


def lone_task(cluster):
    return sum(map(len, cluster.client.processing().values())) == 1


def test_an_interrupted_client_stops_its_workers(cluster, gcs):
    seed(gcs, "src")
    gcs.inject(Fault("stall-headers", method="POST"))

    def interrupt(summary):
        if gcs.stats().faults:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tffs.sync("gs://b/src", "gs://b/dst", scheduler=cluster.address, progress=interrupt)
    wait_until(cluster.is_idle, seconds=15)
    assert below(gcs, "dst") == []


def test_one_failed_range_holds_back_every_delete(cluster, gcs):
    seed(gcs, "src")
    seed(gcs, "dst", ["0-extra", "zz-extra"])
    gcs.inject(Fault(403, method="POST", match="part-000000100"))
    summary = mirror(cluster, observer=(heard := Recorder()))
    assert (summary.copied, summary.failed, summary.deleted) == (len(NAMES) - 1, 1, 0)
    assert {"0-extra", "zz-extra"} < set(below(gcs, "dst"))
    assert [step.action for step in heard.steps] == [Action.FAIL, Action.SKIP]
    assert isinstance(summary.failures[0], errors.PermissionDeniedError)


def test_workers_without_credentials_stop_the_whole_run(cluster, gcs):
    seed(gcs, "src", skewed_names(4000))
    gcs.inject(Fault(401, method="POST"))
    summary = mirror(cluster)
    assert 0 < summary.failed < 400
    assert not summary.planned_all


@pytest.mark.parametrize("markers", [[], [""], [f"{n}/" for n in range(200)]])
def test_a_bucket_source_without_files_deletes_nothing(cluster, gcs, markers):
    seed(gcs, "src", markers, size=0)
    seed(gcs, "dst")
    with pytest.raises(errors.NotFoundError, match="gs://b/src"):
        tffs.sync("gs://b/src", "gs://b/dst", delete=True, scheduler=cluster.address)
    assert below(gcs, "dst") == NAMES


def test_a_source_that_vanishes_midway_deletes_nothing(cluster, gcs):
    seed(gcs, "src", ["only"])
    seed(gcs, "dst")

    class Vanish(Observer):
        def finished(self, step):
            if step.action is Action.COPY:
                gcs.delete("b", "src/only")

    arguments = registry.resolve, MIRROR, Vanish(), "gs://b/src", "gs://b/dst"
    summary = on_cluster.sync(cluster.address, *arguments, every_step=True)
    assert summary.failed
    assert below(gcs, "dst") == sorted([*NAMES, "only"])


def test_what_the_target_has_below_a_source_link_is_kept(cluster, gcs, tmp_path):
    write(tmp_path, ["src/file", "elsewhere/x"])
    (tmp_path / "src/link").symlink_to(tmp_path / "elsewhere")
    seed(gcs, "dst/link")
    summary = mirror(cluster, str(tmp_path / "src"))
    assert (summary.copied, summary.skipped, summary.deleted) == (1, 1, 0)


@pytest.mark.parametrize("there", [False, True])
def test_a_skip_warns_at_the_callers_line(cluster, tmp_path, there):
    write(tmp_path, ["src/file"])
    (tmp_path / "src/link").symlink_to(tmp_path)
    with pytest.warns(UserWarning, match="a link to a folder") as heard:
        tffs.sync(tmp_path / "src", "gs://b/dst", scheduler=cluster.address if there else None)
    assert heard[0].filename == __file__


def test_a_dry_run_tells_every_step_and_changes_nothing(cluster, gcs):
    seed(gcs, "src")
    seed(gcs, "dst", ["extra"])
    mirror(cluster, rules=dataclasses.replace(MIRROR, dry_run=True), observer=(heard := Recorder()))
    assert sorted(step.target for step in heard.steps) == sorted(
        f"gs://b/dst/{name}" for name in [*NAMES, "extra"]
    )
    assert below(gcs, "dst") == ["extra"]


def test_a_sync_into_itself_fails_once(cluster, gcs):
    seed(gcs, "src")
    summary = mirror(cluster, target="gs://b/src/inner")
    assert summary.failed == 1
    assert "into itself" in str(summary.failures[0])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_local_path_that_workers_cannot_see_is_refused(cluster, gcs, tmp_path, monkeypatch, side):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, ["file"])
    seed(gcs, "src")
    private = "/proc/self/cwd/"  # a different folder for each process
    ends = (private, "gs://b/dst") if side == "source" else ("gs://b/src", private + "new")
    with pytest.raises(errors.FailedPreconditionError, match="4 of 4 workers"):
        tffs.sync(*ends, scheduler=cluster.address)
    assert gcs.stats().requests == 0
    assert os.listdir(tmp_path) == ["file"]


def test_this_process_s_memory_is_refused(cluster, gcs):
    seed(gcs, "src", ["file"])
    with pytest.raises(errors.FailedPreconditionError, match="do not see"):
        tffs.sync("gs://b/src", "ram://private", scheduler=cluster.address)


def test_the_clients_own_credentials_are_refused_not_ignored(cluster, gcs):
    own = tffs.filesystem("gs", endpoint_url=gcs.url, token="anon")
    with pytest.raises(errors.InvalidArgumentError, match="their own environment"):
        own.sync("gs://b/src", "gs://b/dst", scheduler=cluster.address)


def test_an_absent_scheduler_is_named():
    import dask

    address = f"tcp://127.0.0.1:{servers.free_port()}"
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
        pytest.raises(errors.UnavailableError, match=address),
    ):
        tffs.sync("gs://b/src", "gs://b/dst", scheduler=address)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(errors.FailedPreconditionError, match=r"pip install 'tffs-io\[dask\] @"):
        tffs.sync("gs://b/src", "gs://b/dst", scheduler=f"127.0.0.1:{servers.free_port()}")


@pytest.mark.parametrize("words", [["cp", "-r"], ["rsync", "-r"]], ids=["cp", "rsync"])
def test_the_command_ends_as_a_local_run_does(cluster, gcs, words):
    seed(gcs, "src")
    gcs.inject(Fault(403, method="POST", match="part-000000100"))

    def run(*more):
        command = [sys.executable, "-m", "tffs", *words, "gs://b/src", *more]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, re.sub(r"in [0-9.]+ s|here|dst", "", done.stderr)

    there = run("gs://b/dst", "--scheduler", cluster.address)
    assert there == run("gs://b/here")
    assert there[0] == 1
    assert len(below(gcs, "dst")) == len(NAMES) - 1


def test_a_scheduler_that_dies_fails_the_run_and_deletes_nothing(gcs):
    import dask

    seed(gcs, "src")
    seed(gcs, "dst", ["extra"])
    gcs.inject(Fault("stall-headers", method="POST"))
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}), Cluster(1, {}) as doomed:

        def kill(summary):
            if gcs.stats().faults:
                doomed.scheduler.kill()

        with pytest.raises(errors.UnavailableError, match=doomed.address):
            tffs.sync(
                "gs://b/src", "gs://b/dst", delete=True, scheduler=doomed.address, progress=kill
            )
    assert "extra" in below(gcs, "dst")


@pytest.mark.parametrize("address", ["", "127.0.0.1:port", "mail://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(errors.InvalidArgumentError, match="address"):
        tffs.sync("gs://b/src", "gs://b/dst", scheduler=address)
