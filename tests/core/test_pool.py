import queue
import threading

from tffs.kit.pool import Pool


def test_a_job_does_not_wait_behind_a_blocked_one_after_many_quick_ones():
    pool, results = Pool(8), queue.SimpleQueue()

    def submit(job):
        pool.submit(job, lambda result, error: results.put(result), lambda: False)

    for _ in range(100):
        submit(int)
        results.get(timeout=10)
    event = threading.Event()
    submit(lambda: event.wait(10))
    submit(event.set)
    assert {results.get(timeout=20), results.get(timeout=20)} == {True, None}
