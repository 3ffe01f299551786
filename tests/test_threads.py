"""Results come in order, read-ahead is bounded, and an error in a thread reaches the caller."""

import pytest

from w2vcli.threads import Background, map_ahead, map_threads


@pytest.mark.parametrize("mapped", [map_threads, map_ahead])
def test_results_come_in_order_and_errors_in_their_place(mapped):
    results = mapped(lambda n: 12 // n, [1, 2, 3, 4, 0], 3)
    assert [next(results) for _ in range(4)] == [12, 6, 4, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize("threads", [1, 3])
def test_each_thread_reads_one_item_ahead(threads):
    items = iter(range(10))
    assert next(map_ahead(str, items, threads)) == "0"
    assert next(items) == threads + 1


def test_a_background_job_that_fails_stops_the_next():
    done = []
    with Background() as background, pytest.raises(ZeroDivisionError):
        background.start(done.append, 1)
        background.start(divmod, 1, 0)
        background.start(done.append, 2)
    assert done == [1]
