import resource
import threading
from functools import cache

import joblib
import pytest

from dtcore.support import resources
from dtcore.support.parallel import parallel_map
from dtcore.support.resources import thread_count


def test_threads_follow_joblib(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)  # as under a quota
    monkeypatch.setattr(resources, "_core_count", cache(resources._core_count.__wrapped__))
    assert [thread_count(n) for n in (None, -1, -2, 9)] == [6, 6, 5, 9]
    with joblib.parallel_config(n_jobs=2):
        assert [thread_count(n) for n in (None, -1, 3)] == [2, 6, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert thread_count(None) == 3


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}, {"backend": "loky"}])
def test_one_configured_job_keeps_the_work_in_this_thread(monkeypatch, backend):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with joblib.parallel_config(n_jobs=1, **backend):
        places = parallel_map(lambda _, threads: (threading.get_native_id(), threads), "abc", "")
    assert set(places) == {(threading.get_native_id(), 1)}


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 500}),
        ("0::/slurm/job/step", {"slurm/job/memory.max": 500, "slurm/job/step/memory.max": "max"}),
        ("5:cpu:/x\n4:memory:/docker/hidden\n0::/", {"memory/memory.limit_in_bytes": 500}),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 500, "memory/memory.max": 1}),
    ],
)
def test_memory_limits_of_control_groups(tmp_path, membership, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert list(resources._cgroup_limits(tmp_path)) == [500]


def test_a_limit_on_address_space(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", {resource.RLIMIT_AS: (2**28, -1)}.get)
    assert resources._memory_limit.__wrapped__() == 2**28
