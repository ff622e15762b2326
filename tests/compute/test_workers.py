"""The thread pool, and the count of usable cores."""

import threading

import pytest

from ksvd_denoise.compute.cores import cpu_quota
from ksvd_denoise.compute.workers import Workers


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_nested_maps_keep_their_order(threads):
    with Workers(threads) as workers:
        table = workers.map(lambda row: workers.map(lambda column: (row, column), range(9)), range(5))
    assert table == [[(row, column) for column in range(9)] for row in range(5)]


def test_all_threads_join_the_work_inside_a_single_item():
    together = threading.Barrier(3, timeout=20)
    with Workers(3) as workers:
        (places,) = workers.map(lambda _: workers.map(lambda _: together.wait(), range(3)), range(1))
    assert sorted(places) == [0, 1, 2]


def test_no_more_items_run_at_once_than_allowed():
    running, seen = set(), []

    def item(number):
        running.add(number)
        threading.Event().wait(0.002)
        seen.append(len(running))
        running.remove(number)

    with Workers(6) as workers:
        workers.map(item, range(40), at_once=2)
    assert max(seen) == 2


def test_a_failure_stops_the_rest_and_leaves_no_thread():
    before, started = threading.active_count(), []

    def item(number):
        started.append(number)
        threading.Event().wait(0.001)
        return 1 / (number - 5)

    with pytest.raises(ZeroDivisionError), Workers(3) as workers:
        workers.map(item, range(10_000))
    assert len(started) < 1000 and threading.active_count() <= before


@pytest.mark.parametrize(("text", "cores"), [("150000 100000\n", 2), ("max 100000\n", None)])
def test_a_container_quota_is_read(tmp_path, text, cores):
    (tmp_path / "cpu.max").write_text(text)
    assert cpu_quota(tmp_path) == cores
