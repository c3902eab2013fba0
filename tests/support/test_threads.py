import threading
from concurrent.futures import CancelledError

import pytest

from dtcore.support.threads import check_cancelled, map_on_threads


@pytest.mark.parametrize("threads", [1, 3])
def test_every_result_comes_with_its_index(threads):
    assert dict(map_on_threads(lambda x: x * x, range(50), threads)) == {
        i: i * i for i in range(50)
    }


def test_an_error_ends_the_other_tasks_before_it_is_raised():
    begun, cancelled = threading.Event(), []

    def work(item):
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
        list(map_on_threads(work, range(100), 2))
    assert 1 <= len(cancelled) <= 2
    assert threading.active_count() == before
