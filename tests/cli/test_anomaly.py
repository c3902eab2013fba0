from pathlib import Path

import pytest

import dtcore
from dtcore.datasets import simulate


@pytest.fixture
def scene(cli):
    """Two normal clips to learn from, a third, and one in which a corner freezes after 2 s."""
    frames = simulate("water", 280, (32, 32), random_state=0)
    odd = frames[200:].copy()
    odd[40:, :16, :16] = odd[40, :16, :16]
    clips = {"a": frames[:100], "b": frames[100:200], "calm": frames[200:], "odd": odd}
    for name, clip in clips.items():
        dtcore.write_video(f"{name}.mkv", clip, fps=20, lossless=True)


def test_train_takes_several_videos_and_predict_gives_each_clips_peak(cli, scene):
    facts = cli.json("train a.mkv b.mkv --task anomaly -o scene.dtm")
    assert (facts["kind"], facts["clips"]) == ("AnomalyDetector", 2)
    calm, odd = cli.json("predict scene.dtm calm.mkv odd.mkv")
    assert (calm["anomalous"], odd["anomalous"]) == (False, True)
    assert 2 < odd["time"] < 4
    assert odd["score"] == dtcore.load("scene.dtm").score_frames("odd.mkv").max()
    assert cli("predict scene.dtm odd.mkv").split()[:4] == ["file", "score", "time", "anomalous"]


@pytest.mark.parametrize(
    "option", ["--states 3", "--max-side 20", "--codewords 4", "--color", "--report r.html"]
)
def test_options_that_do_not_apply_are_refused(cli, option):
    refusal = cli.refusal(f"train scene.mkv --task anomaly -o scene.dtm {option}")
    assert f"{option.split()[0]} does not apply to --task anomaly" in refusal


def test_other_tasks_take_one_collection_and_no_input_is_overwritten(cli, scene):
    assert "one folder or CSV" in cli.refusal("train clips new -o o.dtm")
    assert "--task classify" in cli.refusal("evaluate clips --task anomaly")
    before = Path("b.mkv").read_bytes()
    assert "is the input" in cli.refusal("train a.mkv b.mkv --task anomaly -o b.mkv")
    assert Path("b.mkv").read_bytes() == before
