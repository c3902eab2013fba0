import socket
import subprocess
import sys
from pathlib import Path

from distributed import LocalCluster

from dtcore.cli import scheduler

LOCAL = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": "127.0.0.1:0",
    "silence_logs": 50,
}


def test_a_cluster_does_the_work_and_gives_the_local_result(cli):
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **LOCAL) as cluster:
        option = f"--scheduler {cluster.scheduler_address}"
        cli(f"train clips -o spread.dtm --codewords 12 {option}")
        assert cli.json(f"predict m.dtm new {option}") == cli.json("predict m.dtm new")
        assert cluster.scheduler.n_tasks > 0
    assert Path("spread.dtm").read_bytes() == Path("m.dtm").read_bytes()


def test_a_scheduler_without_workers(cli, monkeypatch):
    monkeypatch.setattr(scheduler, "PATIENCE", 1)
    with LocalCluster(n_workers=0, processes=False, **LOCAL) as cluster:
        assert "no workers" in cli.refusal(f"cluster new --scheduler {cluster.scheduler_address}")


def test_a_scheduler_that_is_not_there(cli, monkeypatch):
    monkeypatch.setattr(scheduler, "PATIENCE", 0.1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"answers at {address}" in cli.refusal(f"cluster new --scheduler {address}")


def test_dask_is_not_installed(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "needs Dask" in cli.refusal("cluster new --scheduler unused")


def test_a_scheduler_that_dies_gets_one_line(cli):
    code = f"""
import os, threading, time
from distributed import LocalCluster
from dtcore.features import clip_models

begun = threading.Event()
clip_models.learn_clip = lambda *_: begun.set() or time.sleep(600)
cluster = LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **{LOCAL})
print(cluster.scheduler_address, flush=True)
begun.wait()
os._exit(1)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().strip()
            command = [sys.executable, "-m", "dtcore", "cluster", "clips", "--scheduler", address]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        finally:
            server.kill()
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"lost the Dask scheduler at {address}" in done.stderr
