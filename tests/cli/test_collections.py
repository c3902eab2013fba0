import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dtcore

KINDS = ["flame", "rain", "water"]
NEW = [f"new/{kind}.mkv" for kind in KINDS]
SMALL = "--codewords 6 --components 2"


def write_table(**columns):
    """A CSV of the nine clips. A column is a function of a clip's class and number."""
    with Path("data.csv").open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["file", *columns])
        for k, i in np.ndindex(3, 3):
            rows.writerow([f"clips/{KINDS[k]}/{i}.mkv", *(f(k, i) for f in columns.values())])


def test_predict_agrees_with_the_library(cli):
    records = cli.json("predict m.dtm new")
    assert [(r["file"], r["label"]) for r in records] == list(zip(NEW, KINDS, strict=True))
    expected = dtcore.load("m.dtm").predict_proba(NEW)
    assert_allclose([list(r["probabilities"].values()) for r in records], expected, rtol=1e-12)
    row = cli("predict m.dtm new").splitlines()[1].split()
    assert row == [NEW[0], "flame", f"{expected.max(axis=1)[0]:.1%}"]


def test_a_rerun_gives_the_same_file_and_the_default_features(cli):
    cli("train clips -o again.dtm --codewords 12")
    assert Path("again.dtm").read_bytes() == Path("m.dtm").read_bytes()
    cli("train clips -o again.dtm")
    model = dtcore.load("again.dtm")
    assert model.features is None
    assert model.read_spec == dtcore.load("m.dtm").read_spec


def test_options_reach_the_model(cli):
    cli(
        f"train clips -o o.dtm {SMALL} --method SR1 --states 3 --patch-size 6x4x4 --max-side 20",
        *["--patch-step=3,2,2", "--min-motion=0", "--color", "--start=2", "--cache=kept"],
    )
    facts = cli.json("info o.dtm")
    assert (facts["method"], facts["classes"], facts["color"]) == ("sr1", KINDS, True)
    assert (facts["codewords"], facts["states"], facts["channels"]) == (6, 3, 16)
    wanted = {"size": [6, 4, 4], "step": [3, 2, 2], "min_motion": 0, "max_side": 20}
    assert facts["patches"].items() >= wanted.items()
    assert facts["reader"]["start"] == 2
    assert len(list(Path("kept").iterdir())) == 9


@pytest.mark.parametrize("method", ["ridge", "martin"])
def test_an_option_of_predict_replaces_one_field_of_the_saved_reader(cli, method):
    cli(f"train clips -o o.dtm --crop 0,0,24,24 --stop 20 --method {method}")
    flame, water = (dtcore.read_video(NEW[i]).frames for i in (0, 2))
    long = np.concatenate([np.concatenate([flame, water], 2), np.concatenate([flame] * 2, 2)])
    dtcore.write_video("wide.mkv", np.concatenate([long, long[24:]]), fps=12, lossless=True)
    assert cli.json("predict o.dtm wide.mkv")[0]["label"] == "flame"
    assert cli.json("predict o.dtm wide.mkv --crop 0,32,24,24")[0]["label"] == "water"


@pytest.mark.parametrize("method", ["avdl", "src", "martin"])
def test_the_classifiers_of_the_avdl_paper(cli, method):
    facts = cli.json(f"train clips -o o.dtm --method {method} --states 4 --max-side 16")
    assert facts["kind"] == ("MartinClassifier" if method == "martin" else "AVDLClassifier")
    labels = [record["label"] for record in cli.json("predict o.dtm new")]
    assert labels == dtcore.load("o.dtm").predict(NEW).tolist()


def test_help_names_every_method(cli):
    words = cli("train --help").replace(",", " ").replace(";", " ").replace(".", " ").split()
    assert {*dtcore.VideoClassifier.methods, *dtcore.VideoAnnotator.methods} <= set(words)


def test_a_still_stretch_of_a_timeline_is_null(cli):
    flame, water = (dtcore.read_video(NEW[i]).frames for i in (0, 2))
    frames = np.concatenate([flame, np.repeat(flame[-1:], 72, axis=0), water])
    dtcore.write_video("long.mkv", frames, fps=12, lossless=True)
    records = cli.json("predict m.dtm long.mkv --every 2")
    assert [r["start"] for r in records] == [0, 2, 4, 6, 8]
    assert [r["label"] for r in records[::2]] == ["flame", None, "water"]
    assert "(still)" in cli("predict m.dtm long.mkv --every 2").splitlines()[3]


def test_an_unreadable_clip_costs_no_other_answer(cli):
    Path("new/broken.mp4").write_bytes(b"no video")
    status, out, err = cli.run("predict m.dtm new")
    assert status == 1
    assert [line.split()[1] for line in out.splitlines()[1:]] == KINDS
    assert err.count("\n") == 1
    assert "broken.mp4" in err


def test_tags_are_learned_predicted_and_evaluated(cli):
    write_table(tags=lambda k, i: f"{KINDS[k]};{'wet' if k else 'hot'}")
    assert cli.json(f"train data.csv -o t.dtm {SMALL}")["tags"] == sorted([*KINDS, "hot", "wet"])
    assert set(cli.json("predict t.dtm new/flame.mkv -k 2")[0]["tags"]) == {"flame", "hot"}
    result = cli.json(f"evaluate data.csv --folds 3 {SMALL}")
    assert "accuracy" not in result
    assert result["f"] > 0.8


def test_evaluate_follows_the_folds_groups_and_label_column_of_the_table(cli):
    write_table(sort=lambda k, i: KINDS[k], fold=lambda k, i: "ab"[i > 0], group=lambda k, i: i)
    result = cli.json(f"evaluate data.csv --label-column sort {SMALL} --report r.html")
    assert [clip["fold"] for clip in result["clips"]] == list("abb" * 3)
    assert result["accuracy"] == np.trace(result["confusion"]) / 9
    assert "9 clips in 2 folds" in Path("r.html").read_text()
    clips = cli.json(f"evaluate data.csv --label-column sort {SMALL} --folds 3")["clips"]
    folds = [clip["fold"] for clip in clips]
    assert folds == folds[:3] * 3
    assert len(set(folds)) == 3


@pytest.mark.parametrize(
    "labels",
    [("NA", "007", "=1+1"), ("[bold]水", "<script>é", "$x$\x1b[2J")],
    ids=["cells", "markup"],
)
def test_labels_stay_text(cli, labels):
    write_table(label=lambda k, i: labels[k])
    cli(f"train data.csv -o o.dtm {SMALL}")
    assert tuple(r["label"] for r in cli.json("predict o.dtm new")) == labels
    shown = [line.split()[1] for line in cli("predict o.dtm new").splitlines()[1:]]
    assert shown == [label.replace("\x1b", r"\x1b") for label in labels]


def test_labels_that_look_alike_are_pointed_out(cli):
    write_table(label=lambda k, i: ["flame", "wet", "Wet."][k])
    status, out, err = cli.run(f"train data.csv -o o.dtm {SMALL}")
    assert (status, err.count("\n")) == (0, 1)
    assert "'wet' and 'Wet.' look alike" in err
    assert "Wet., flame, wet" in out


def test_an_index_takes_more_clips_from_any_folder(cli, monkeypatch, tmp_path):
    cli(f"train clips --task search -o i.dtm {SMALL}")
    matches = cli.json("predict i.dtm new/rain.mkv -k 3")
    assert [Path(m["match"]).parent.name for m in matches] == ["rain"] * 3
    monkeypatch.chdir("new")
    facts = cli.json("add ../i.dtm . ../clips/rain/0.mkv -o ../more.dtm --stop 20")
    assert (facts["added"], facts["updated"], facts["indexed"]) == (3, 1, 12)
    assert dtcore.load("../more.dtm").reader.stop is None
    monkeypatch.chdir(tmp_path)
    best = cli("predict more.dtm new/rain.mkv --stop 20").splitlines()[1].split()
    assert best == ["new/rain.mkv", "1", "new/rain.mkv", "0.000"]


def test_default_levels_suit_the_number_of_clips(cli):
    result = cli.json(f"cluster clips {SMALL} -o c.dtm --report r.html")
    assert result["levels"] == [6, 3]
    coarse = np.reshape([clip["clusters"][1] for clip in result["clips"]], (3, 3))
    assert sorted(coarse.tolist()) == [[0] * 3, [1] * 3, [2] * 3]
    assert [r["clusters"][1] for r in cli.json("predict c.dtm new")] == coarse[:, 0].tolist()
    assert "water/2.mkv" in Path("r.html").read_text()
    assert cli.json("cluster new")["levels"] == [2]


def test_predict_leaves_the_training_cache_alone(cli):
    cli("cluster clips --method hem --levels 3 -o c.dtm --cache kept")
    Path("kept").rename("moved")
    assert len(cli.json("predict c.dtm new")) == 3
    assert not Path("kept").exists()


@pytest.mark.parametrize(
    "line",
    [
        f"train clips -o o.dtm --report r.html {SMALL}",
        f"evaluate clips --folds 3 --report r.html {SMALL}",
        f"cluster clips --report r.html {SMALL}",
        "add i.dtm clips -o o.dtm",
        "predict m.dtm clips",
    ],
)
def test_bad_clips_are_all_named_and_can_be_skipped(cli, line):
    cli("train new --task search -o i.dtm")
    names = [f"bad{i}.mp4" for i in range(5)]
    for name in names:
        Path("clips/rain", name).write_text("not a video")
    status, _, err = cli.run(line)
    assert (status, err.count("\n")) == (1, 1)
    assert all(name in err for name in names)
    status, out, err = cli.run(line, "--skip-bad", "--json")
    assert status == 0
    assert [err.count(name) for name in names] == [1] * 5
    assert "bad" not in out
