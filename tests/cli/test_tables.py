"""Tables in, and tables out."""

import csv
import io
from pathlib import Path

import pytest

from dtcore.video.labels import read_collection

KINDS = ["flame", "rain", "water"]
FORMULAS = ["=1+1", "'@水", "-a;=b, c"]
SMALL = "--codewords 6 --components 2"


def write_table(name, heading, cells, *more, delimiter=","):
    rows = [(f"clips/{KINDS[k]}/{i}.mkv", cells[k]) for k in range(3) for i in range(3)]
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("filename", heading), *rows, *more])


def saved(text, column=None):
    """The rows of a command's output, and what dtcore reads when it is saved in another folder."""
    rows = list(csv.DictReader(io.StringIO(text)))
    cells = [*rows[0], *(cell for row in rows for cell in row.values())]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    Path("out").mkdir(exist_ok=True)
    Path("out/saved.csv").write_text(text, encoding="utf-8")
    return rows, read_collection("out/saved.csv", column)


def test_labels_and_names_stay_text_and_are_read_again(cli):
    write_table("data.csv", "class", [FORMULAS[0], "''@水", FORMULAS[2]])
    cli(f"train data.csv -o o.dtm {SMALL}")
    Path("new/flame.mkv").rename("=1+1.mkv")
    line = "predict o.dtm =1+1.mkv new"
    rows, collection = saved(cli(line, "--csv"))
    assert collection.labels == FORMULAS
    assert collection.files[0].samefile("=1+1.mkv")
    assert float(rows[0]["p(=1+1)"]) == cli.json(line)[0]["confidence"]

    text = cli(f"evaluate data.csv --folds 3 --csv {SMALL}")
    collection = saved(text)[1]
    assert collection.labels == read_collection("data.csv").labels
    assert sorted(collection.folds) == sorted("012" * 3)
    assert set(saved(text, "prediction")[1].labels) == set(FORMULAS)


def test_tags_are_read_again(cli):
    tags = [["=hot", "flame"], ["a, b", "rain"], ["+wet", "water"]]
    write_table("data.csv", "tags", tags)
    cli(f"train data.csv -o o.dtm {SMALL}")
    assert list(map(sorted, saved(cli("predict o.dtm new --csv -k 2"))[1].tags)) == tags
    assert saved(cli(f"evaluate data.csv --folds 3 --csv {SMALL}"))[1].tags[::3] == tags


def test_clusters_are_read_again_as_labels(cli):
    line = f"cluster clips --levels 3,2 {SMALL} -o c.dtm"
    rows, collection = saved(cli(line, "--csv"))
    clusters = [clip["clusters"] for clip in cli.json(line)["clips"]]
    assert [[int(row["cluster"]), int(row["cluster_level_2"])] for row in rows] == clusters
    assert collection.labels == [str(path[0]) for path in clusters]
    assert saved(cli("predict c.dtm clips --csv"))[1] == collection
    assert "either" in cli.refusal(line, "--csv", "--json")


@pytest.mark.parametrize(
    "line", ["predict m.dtm", f"train -o o.dtm {SMALL}", f"evaluate {SMALL}", f"cluster {SMALL}"]
)
def test_missing_files_are_all_named_and_can_be_skipped(cli, line):
    write_table("d.tsv", "label", KINDS, ("a.mp4", "rain"), ("b.mp4", "rain"), delimiter="\t")
    status, out, err = cli.run(line, "d.tsv")
    assert (status, err.count("\n"), err.count(".mp4")) == (1, 1, 2)
    assert out.count(".mkv") == (9 if "predict" in line else 0)
    status, out, err = cli.run(line, "d.tsv", "--skip-bad")
    assert (status, err.count(".mp4")) == (0, 2)


def test_predict_needs_neither_labels_nor_every_argument(cli):
    write_table("data.csv", "label", ["", "", "water"])
    status, out, err = cli.run("predict m.dtm gone.mp4 data.csv")
    assert (status, out.count(".mkv"), err.count("gone.mp4")) == (1, 9, 1)


@pytest.mark.parametrize("grouped", [False, True])
def test_every_form_of_an_evaluation_says_what_it_rests_on(cli, grouped):
    rows = [f"clips/{kind}/{i}.mkv,{kind},{i}" for kind in KINDS for i in range(3)]
    Path("d.csv").write_text("\n".join([f"file,label,{'group' if grouped else 'take'}", *rows]))
    line = f"evaluate d.csv --folds 3 {SMALL} --cache kept"
    result, text = cli.json(line), cli(line, "--report=r.html")
    low, high = result["intervals"]["mean_recall"]
    assert low < result["mean_recall"] == pytest.approx(result["recall"])
    assert (result["grouped"], result["n_groups"]) == (grouped, 3 if grouped else 9)
    assert ("taken to be independent" in result["basis"]) != grouped
    for output in (text, Path("r.html").read_text(), cli.run(line, "--csv")[2]):
        assert all(
            w in output for w in ("mean recall", f"{low:.1%} to {high:.1%}", result["basis"])
        )
