import json
import shutil

import pytest

import dtcore
from dtcore.cli import app
from dtcore.datasets import make_composite, simulate

KINDS = ("flame", "rain", "water")


@pytest.fixture(scope="session")
def _originals(tmp_path_factory):
    """Three classes of three clips, a new clip of each, a mixed scene, and a trained model."""
    root = tmp_path_factory.mktemp("originals")
    for kind in KINDS:
        for seed, name in enumerate([*(f"clips/{kind}/{i}" for i in range(3)), f"new/{kind}"]):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            frames = simulate(kind, 24, (24, 32), color=True, random_state=seed)
            dtcore.write_video(root / f"{name}.mkv", frames, fps=12, lossless=True)
    scene, _ = make_composite(("water", "flame"), 24, (40, 48), color=True, random_state=0)
    dtcore.write_video(root / "scene.mkv", scene, fps=12, lossless=True)
    assert app.run(["train", str(root / "clips"), "-o", str(root / "m.dtm"), "--codewords=12"]) == 0
    return root


@pytest.fixture
def cli(_originals, tmp_path, monkeypatch, capsys):
    """Runs commands in a fresh copy of the clips."""
    shutil.copytree(_originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Program(capsys)


class Program:
    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, line, *more):
        self._capsys.readouterr()
        return app.run([*line.split(), *more]), *self._capsys.readouterr()

    def __call__(self, line, *more):
        status, out, err = self.run(line, *more)
        assert status == 0, err
        return out

    def json(self, line, *more):
        return json.loads(self(line, *more, "--json"), parse_constant=pytest.fail)

    def refusal(self, line, *more):
        """The one line that a mistake gets."""
        status, out, err = self.run(line, *more)
        assert status != 0
        assert out == ""
        assert err.startswith("dtcore: ")
        assert err.count("\n") == 1
        return err
