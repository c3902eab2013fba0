import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dtcore
from dtcore.datasets import simulate


@pytest.fixture
def camera(cli):
    """Water, with a flame at the lower right from 2 s to the end at 5 s. And a tagger."""
    cli("train clips --task tag -o tags.dtm --codewords 12")
    frames = simulate("water", 60, (48, 64), color=True, random_state=7)
    frames[24:, 24:, 32:] = simulate("flame", 36, (24, 32), color=True, random_state=8)
    dtcore.write_video("camera.mkv", frames, fps=12, lossless=True)
    return frames


def test_events_are_printed_drawn_and_reported(cli, camera):
    lines = cli("watch tags.dtm camera.mkv --label flame --json -o out.npy --report events.html")
    events = list(dtcore.watch(dtcore.load("tags.dtm"), "camera.mkv", labels="flame"))
    expected = [vars(event) | {"box": list(event.box)} for event in events]
    assert list(map(json.loads, lines.splitlines())) == expected
    assert "1 event." in Path("events.html").read_text()

    changed = (np.load("out.npy") != camera).any(axis=3)
    assert changed[-1, 30:42, 40:56].all()
    assert not changed[-1, 30:, :8].any()
    assert changed[:12].mean() < changed[-12:].mean() / 4

    began, ended = cli("watch tags.dtm camera.mkv --label flame").splitlines()
    assert "s  flame begins  score 0." in began
    assert ended.startswith("     5.0 s  flame ends after")


def test_standard_input_is_watched_as_it_comes_until_ctrl_c(camera):
    command = "-m dtcore watch tags.dtm - --label flame --json -o out.mp4"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *command.split()], **pipes) as program:
        program.stdin.write(Path("camera.mkv").read_bytes())
        program.stdin.flush()  # and it stays open, as a camera's does
        began = json.loads(program.stdout.readline())
        program.send_signal(signal.SIGINT)
        ended = json.loads(program.stdout.readline())
        assert (program.wait(), program.stderr.read()) == (130, b"dtcore: interrupted\n")
    assert began["end"] is None
    assert ended["end"] > ended["start"] == began["start"]
    assert dtcore.read_video("out.mp4").shape == (round(12 * ended["end"]), 48, 64)


def test_mistakes(cli):
    url = "rtsp://me:hunter2@127.0.0.1:1/a"
    for line in (f"{url} m.dtm", f"m.dtm scene.mkv {url}", f"m.dtm scene.mkv --hold {url}"):
        assert "hunter2" not in cli.refusal(f"watch {line}")
    assert "is the input" in cli.refusal("watch m.dtm scene.mkv -o scene.mkv")
    assert "one of 'flame'" in cli.refusal("watch m.dtm scene.mkv --label fire")
    assert "no such file" in cli.refusal("watch m.dtm missing.mkv -o out.mp4 --report out.html")
    assert not list(Path().glob("out.*"))
