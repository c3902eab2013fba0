import threading
from concurrent.futures import CancelledError

import pytest

from dtcore.support.parallel import check_cancelled, parallel_map


@pytest.mark.parametrize("threads", [1, 3])
def test_results_keep_their_order_and_are_reported_as_they_come(threads):
    seen = {}
    results = parallel_map(lambda x, _: x * x, range(50), "", threads, on_result=seen.__setitem__)
    assert results == [seen[i] for i in range(50)] == [i * i for i in range(50)]


def test_spare_cores_are_shared_among_few_items():
    assert parallel_map(lambda _, threads: threads, "ab", "", 6) == [3, 3]


def test_an_error_ends_the_other_tasks_before_it_is_raised():
    begun, cancelled = threading.Event(), []

    def work(item, threads):
        if item == 0:
            begun.wait()
            raise ValueError("bad clip")
        begun.set()
        with pytest.raises(CancelledError):
            while True:
                check_cancelled()
        cancelled.append(item)

    before = threading.active_count()
    with pytest.raises(ValueError, match="bad clip"):
        parallel_map(work, range(100), "", 2)
    assert 1 <= len(cancelled) <= 2
    assert threading.active_count() == before
