"""Every example in the README, the docs and examples/ runs."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_resolve_and_its_blocks_run(page, tmp_path, monkeypatch):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh" and re.search(r"^dtcore ", code, re.M):  # not builds or benchmarks
            subprocess.run(["bash", "-eo", "pipefail", "-c", code], check=True)


@pytest.mark.parametrize(
    ("script", "printed"),
    [("classify_folder.py", r"100% of 12 clips"), ("find_regimes.py", r"(\d+ recordings.*\n){3}$")],
)
def test_examples(script, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert re.match(printed, capsys.readouterr().out)
