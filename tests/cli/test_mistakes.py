import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import dtcore

ROOT = Path(dtcore.__file__).parents[1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("frobnicate", "No such command"),
        ("train clips", "--output"),
        ("train clips -o o.dtm --size 48", "H,W, not '48'"),
        ("train clips -o o.dtm --size 0,4", "at least 1"),
        ("train clips -o o.dtm --jobs 0", "--jobs"),
        ("train clips -o o.dtm --method sml", "to classify, --method must be one of"),
        ("train clips -o o.dtm --method martin --codewords 3", "--codewords does not apply"),
        ("train clips -o o.dtm --method src --report r.html", "has none"),
        ("train clips -o o.dtm --codewords 999", "fewer codewords, or more components"),
        ("train clips -o o.dtm --stop 3", "patch size"),
        ("train new -o o.dtm", "a subfolder for each class"),
        ("train nowhere -o o.dtm", "no file or folder nowhere"),
        ("predict nothing.dtm new", "nothing.dtm: No such file"),
        ("predict scene.mkv new", "not a dtcore model"),
        ("predict m.dtm new --top 2", "tags or searches"),
        ("predict m.dtm new --gray", "trained with --color"),
        ("predict m.dtm scene.mkv --every 0", "positive"),
        ("add m.dtm new -o o.dtm", "needs a VideoIndex"),
        ("evaluate clips --task search", "--task classify or --task tag"),
        ("cluster clips --cache m.dtm", "is a file"),
        ("synthesize scene.mkv -o o.mp4 --sampler threshold", "needs --method avdl"),
        ("cluster scene.mkv", "at least two clips"),
        ("cluster clips --levels 2,3", "falling"),
        ("info scene.mkv --crop 0,0,99,99", "reaches outside"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, words):
    assert words in cli.refusal(line)
    assert not Path("o.dtm").exists()


def test_a_file_name_cannot_break_the_line(cli):
    assert r"a\nb\x1b[0m\udcff" in cli.refusal("info", "a\nb\x1b[0m\udcff")


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(KeyboardInterrupt, 130, "interrupted"), (MemoryError, 1, "out of memory")],
)
def test_being_stopped_gets_one_line(cli, monkeypatch, error, status, words):
    def fit(*arguments, **options):
        raise error

    monkeypatch.setattr(dtcore.VideoClassifier, "fit", fit)
    assert cli.run("train clips -o o.dtm") == (status, "", f"dtcore: {words}\n")


def test_a_closed_pipe_gets_one_line(cli):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "dtcore", "info", Path("scene.mkv").resolve()]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, cwd=ROOT)
    os.close(writer)
    assert (done.returncode, done.stderr.count("\n")) == (141, 1)


def test_ctrl_c_ends_the_program_while_its_threads_are_at_work(cli):
    code = """
import os, signal, threading
from dtcore.cli import main
from dtcore.features import clip_models

def learn_for_ever(*arguments, learn=clip_models._learn, first=threading.Lock()):
    if first.acquire(blocking=False):
        os.kill(os.getpid(), signal.SIGINT)
    while True:
        learn(*arguments)

signal.signal(signal.SIGINT, signal.default_int_handler)
clip_models._learn = learn_for_ever
main()
"""
    command = [sys.executable, "-c", code, "cluster", Path("clips").resolve(), "--jobs=2"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=300)
    assert (done.returncode, done.stderr) == (130, "dtcore: interrupted\n")


def test_help_and_version_load_nothing_heavy():
    code = (
        "import sys; from dtcore.cli.app import run; run([]); run(['train', '-h']);"
        "run(['--version']); print({'numpy', 'av', 'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    out = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT)
    assert out.endswith(f"dtcore {dtcore.__version__}\nset()\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("restore scene.mkv -o scene.mkv", "is the input"),
        ("synthesize scene.mkv -o new/../scene.mkv", "is the input"),
        ("segment scene.mkv -o soft.mkv", "is the input"),
        ("restore soft.mkv -o hard.mkv", "is the input"),
        ("segment frames -o frames/0.png", "among the frames"),
        ("segment frames -o frames/mask.png", "among the frames"),
        ("segment frames -o frame.png", "is a frame"),
        ("train data.csv -o data.csv", "is the input"),
        ("train data.csv -o new/rain.mkv", "is the input"),
        ("train clips -o clips/rain/1.mkv", "is the input"),
        ("evaluate data.csv --report table.html", "is the input"),
        ("cluster -o new/flame.mkv new/rain.mkv new/water.mkv", "not a dtcore model"),
        ("cluster clips -o r.html --report ./r.html", "cannot both be"),
        ("cluster clips --report r.txt", "suffix must be"),
        ("train clips -o missing/o.dtm", "no folder missing"),
        ("train clips -o new", "a folder"),
        ("synthesize scene.mkv -o o.png", "suffix must be"),
        ("segment scene.mkv --per-frame -o o.png", "suffix must be"),
    ],
)
def test_a_bad_output_is_refused_before_any_video_is_read(cli, monkeypatch, line, words):
    Path("frames").mkdir()
    for i in range(3):
        Image.new("L", (8, 8), i).save(f"frames/{i}.png")
    Path("data.csv").write_text("file,label\nnew/rain.mkv,a\nnew/water.mkv,b\n")
    Path("soft.mkv").symlink_to("scene.mkv")
    Path("table.html").symlink_to("data.csv")
    Path("hard.mkv").hardlink_to("scene.mkv")
    Path("frame.png").hardlink_to("frames/1.png")

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    monkeypatch.setattr("dtcore.video.source.open_recording", lambda *_: pytest.fail("work began"))
    assert words in cli.refusal(line)
    assert contents() == before


def test_add_does_not_replace_its_index(cli):
    cli("train new --task search -o i.dtm")
    assert "is the input" in cli.refusal("add i.dtm clips -o i.dtm")
