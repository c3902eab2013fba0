import re
from pathlib import Path

from PIL import Image

from dtcore.cli import tour


def test_the_demo_leaves_a_model_that_works_and_pictures(cli):
    said = cli("demo")
    assert "4 of 4 right" in said
    assert re.search(r"from 2 to 5 s is seen from [12]\.\d to [45]\.\d s\n", said)
    assert "<h2>Events</h2>" in Path("dtcore-demo/report.html").read_text()
    assert Image.open("dtcore-demo/overview.png").size == (990, 486)
    assert "<h2>Codewords</h2>" in Path("dtcore-demo/report.html").read_text()
    records = cli.json("predict dtcore-demo/model.dtm dtcore-demo/new")
    assert [r["label"] for r in records] == ["flame", "rain", "smoke", "water"]


def test_the_demo_replaces_only_what_it_wrote(cli, monkeypatch):
    def run(folder, jobs, seed):
        (folder / "model.dtm").write_text(str(seed))
        return []

    monkeypatch.setattr(tour, "FILES", ["model.dtm"])
    monkeypatch.setattr(tour, "run", run)
    for seed in "01":
        cli(f"demo -o . --seed {seed}")
        assert Path("model.dtm").read_text() == seed
    assert Path("scene.mkv").exists()
    Path("model.dtm").write_text("mine")
    assert "would replace your model.dtm" in cli.refusal("demo -o .")
    assert Path("model.dtm").read_text() == "mine"
