"""Threads, forks, memory and descriptors."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

from faults.support import KIB, MIB, data, files_below, run_script, same

import tffs
from tffs.kit.budget import budget
from tffs.testing.emulator import Fault, seeded_bytes

PROBES = """
        import json, os, resource, sys, threading, tffs

        def descriptors():
            return len(os.listdir("/dev/fd"))

        def peak_megabytes():
            if sys.platform != "linux":  # On Linux, this figure would start at the parent's.
                return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20
            with open("/proc/self/status") as status:
                return int(status.read().partition("VmHWM:")[2].split()[0]) >> 10
"""


def test_p1_threads_share_one_filesystem(gcs):
    gcs.seed("b", "shared", 8 * MIB)

    def work(number):
        tffs.write_bytes(url := f"gs://b/{number}", data(KIB, number))
        with tffs.open("gs://b/shared", "rb") as file:
            file.seek(offset := number * 200_000)
            right = file.read(300_000) == seeded_bytes("shared", 300_000, offset=offset)
        return right and tffs.read_bytes(url) == data(KIB, number)

    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(work, range(32)))


def test_p1_blocking_calls_work_inside_an_event_loop(gcs):
    async def round_trip():
        tffs.write_bytes("gs://b/k", b"x")
        return tffs.read_bytes("gs://b/k")

    assert asyncio.run(round_trip()) == b"x"


def test_p1_children_forked_mid_request_leave_the_parent_alone(gcs, tmp_path):
    gcs.seed("b", ["slow", "shared"], 4 * MIB)
    gcs.inject(Fault("stall", match="slow", seconds=0.5, times=1))
    script = """
        import faulthandler, os, sys, threading, warnings, tffs
        from tffs.testing.emulator import seeded_bytes

        warnings.simplefilter("ignore", DeprecationWarning)
        expected, slow = seeded_bytes("shared", 4 << 20), []
        writers = [tffs.open(url, "wb") for url in ("gs://b/parent", sys.argv[1])]
        for writer in writers:
            writer.write(bytes(9 << 20))
            writer.write(b"buffered")
        reader = tffs.open("gs://b/shared", "rb")
        head = reader.read(1 << 20) + reader.read(1 << 19)
        thread = threading.Thread(target=lambda: slow.append(tffs.read_bytes("gs://b/slow")))
        thread.start()
        children = []
        for number in range(8):
            if (child := os.fork()) == 0:
                faulthandler.dump_traceback_later(10, exit=True)  # Leave no hung child.
                assert head + reader.read() == expected
                tffs.write_bytes(f"gs://b/child{number}", b"x")
                if number % 2:
                    for writer in writers:
                        writer.close()
                sys.exit()
            children.append(child)
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 8
        assert not any(tffs.exists(writer.name) for writer in writers)
        thread.join()
        assert slow == [seeded_bytes("slow", 4 << 20)] and head + reader.read() == expected
        for writer in writers:
            writer.close()
    """
    run_script(script, tmp_path / "parent")
    assert same(gcs.get("b", "parent"), bytes(9 * MIB) + b"buffered")
    assert same((tmp_path / "parent").read_bytes(), bytes(9 * MIB) + b"buffered")
    assert len(gcs.names("b")) == 11


def test_p2_open_readers_hold_no_descriptor_or_thread(gcs):
    gcs.seed("b", "tiny", 10)
    script = """
        tffs.read_bytes("gs://b/tiny")
        before = descriptors(), threading.active_count(), peak_megabytes()
        files = [tffs.open("gs://b/tiny", "rb") for _ in range(1000)]
        after = descriptors(), threading.active_count(), peak_megabytes()
        print(json.dumps([late - early for early, late in zip(before, after)]))
    """
    descriptors, threads, megabytes = json.loads(run_script(PROBES + script))
    assert descriptors <= 4 and threads == 0 and megabytes < 20


def test_p2_one_thread_holds_a_thousand_writers_within_the_budget(gcs):
    script = """
        tffs.write_bytes("gs://b/0", b"")
        before = descriptors(), peak_megabytes()
        files = [tffs.open(f"gs://b/{number}", "wb") for number in range(1000)]
        for number, file in enumerate(files):
            file.write(b"%04d" % number * 25_000)
        held = descriptors() - before[0]
        for file in files[::50]:
            file.close()
        print(json.dumps([held, peak_megabytes() - before[1]]))
    """
    descriptors, megabytes = json.loads(run_script(PROBES + script, TFFS_MEMORY_MB="16"))
    assert descriptors <= 2 and megabytes < 32
    assert all(gcs.get("b", str(n)) == b"%04d" % n * 25_000 for n in range(0, 1000, 50))


def test_p2_a_stream_to_a_slow_server_stays_within_the_budget(gcs):
    gcs.create_bucket("void", discard_data=True)
    gcs.set_network(latency=0.03)
    script = """
        tffs.write_bytes("gs://void/k", b"")
        before = peak_megabytes()
        with tffs.open("gs://void/k", "wb") as file:
            for number in range(160):
                file.write(bytes([number]) * (1 << 20))
        print(peak_megabytes() - before)
    """
    assert int(run_script(PROBES + script, TFFS_MEMORY_MB="32")) < 56
    assert gcs.resource("void", "k")["size"] == str(160 * MIB)


def test_p2_the_budget_is_given_back(gcs):
    gcs.seed("b", "k", 64 * MIB)
    filesystem = tffs.Client().resolve("gs://b")
    filesystem.flush_caches()
    before = budget().used
    with tffs.open("gs://b/k", "rb") as reader, tffs.open("gs://b/copy", "wb") as writer:
        for _ in range(10):
            writer.write(reader.read(MIB))
    aborted = tffs.open("gs://b/aborted", "wb")
    aborted.write(data(10 * MIB))
    aborted.abort()
    filesystem.flush_caches()
    assert budget().used <= before


def test_p2_many_files_are_copied_with_few_descriptors(gcs, tmp_path):
    gcs.seed("b", [f"d/{number % 7}/{number}" for number in range(600)], 100)
    gcs.set_network(latency=0.02)
    script = """
        import resource, sys, tffs
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        tffs.copy("gs://b/d", sys.argv[1], recursive=True)
        tffs.copy(sys.argv[1], "gs://b/e", recursive=True)
    """
    run_script(script, tmp_path / "d")
    assert (len(files_below(tmp_path)), len(gcs.names("b"))) == (600, 1200)


def test_p2_exit_does_not_wait_for_prefetches(gcs):
    gcs.seed("b", ["k", "stalled"], 64 * MIB)
    gcs.put("b", "first")
    gcs.inject(Fault("stall", match="stalled"), Fault("stall", match="k.alt=media", skip=2))
    script = """
        import tffs
        file = tffs.open("gs://b/k", "rb")
        for _ in range(9):
            file.read(1 << 17)
        many = tffs.read_many(["gs://b/first"] + ["gs://b/stalled"] * 5)
        next(many)
        tffs.exists("gs://b/k")
        print("done")
    """
    assert run_script(script) == "done\n"
    assert len(gcs.requests("GET", "stalled")) <= 10  # None lived to be retried for long.


def test_p2_the_loop_serves_every_exit_hook_and_then_stands_still(gcs):
    script = """
        import atexit, sys

        class Late:
            def __del__(self):
                names = []
                frame = sys._current_frames()[thread.ident]
                while frame:
                    names.append(frame.f_code.co_name)
                    frame = frame.f_back
                print("stand_still" in names)

        atexit.register(lambda: tffs.write_bytes("gs://b/last", b"words"))
        import tffs
        from tffs.kit import loop

        tffs.exists("gs://b/k")
        thread = loop._runner().thread
        atexit.register(id, Late())
    """
    assert run_script(script) == "True\n"
    assert gcs.get("b", "last") == b"words"
