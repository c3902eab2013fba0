"""Training on a real scheduler, with two worker processes on loopback."""

import os

import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_array_equal

from dtcore import VideoClassifier
from dtcore.support.parallel import parallel_map


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


# Makes a worker kill itself as it starts on its third clip, unless one has done so already.
SABOTAGE = """
import os, pathlib, signal
from dtcore.features import clip_models

def learn_or_die(*args, calls=[], learn=clip_models.learn_clip, marker=pathlib.Path({marker!r})):
    calls.append(1)
    if len(calls) == 3 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return learn(*args)

clip_models.learn_clip = learn_or_die
"""


def test_tasks_run_in_the_workers_on_one_thread_each(client):
    with parallel_config(backend="dask"):
        results = parallel_map(lambda _, threads: (os.getpid(), threads), range(20), "")
    assert set(results) <= {(pid, 1) for pid in client.run(os.getpid).values()}


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("as_paths", [True, False])
def test_the_cluster_gives_the_local_model(
    client, files, train, tmp_path, monkeypatch, as_paths, killed
):
    monkeypatch.chdir(tmp_path)  # the workers stay where they are
    videos = [path.name for path in files] if as_paths else train[0]
    expected = VideoClassifier(random_state=0).fit(videos, train[1]).predict_proba(videos)
    if killed:
        client.run(exec, SABOTAGE.format(marker=str(tmp_path / "killed")), {})
    with parallel_config(backend="dask"):
        model = VideoClassifier(random_state=0).fit(videos, train[1])
        assert_array_equal(model.predict_proba(videos), expected)
    assert (tmp_path / "killed").exists() == killed
