from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import dtcore
from dtcore.plots import write_report


class Page(HTMLParser):
    def __init__(self, path, *arguments, **options):
        super().__init__()
        self.tags, self.text, self.addresses = set(), [], []
        write_report(path / "page.html", *arguments, **options)
        self.feed((path / "page.html").read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)

    def files(self, kind):
        found = (a.partition(",")[2] for a in self.addresses if a.startswith(f"data:image/{kind}"))
        return [BytesIO(b64decode(each)) for each in found]


def test_the_page_holds_everything_and_labels_stay_text(
    tmp_path, evaluation, clustering, collection
):
    page = Page(tmp_path, [evaluation, clustering], collection[0], title="<b>水")
    assert all(address.startswith("data:") for address in page.addresses)
    assert "script" not in page.tags
    assert {"<b>水", "<script>alert(1)</script>", r'_"é\x1b', "66.7%"} <= set(page.text)
    (chart,) = page.files("svg")
    assert {"$x^$", "<script>alert(1)</script>"} <= set(
        ElementTree.parse(chart).getroot().itertext()
    )
    movies = [Image.open(file) for file in page.files("webp")]
    assert len(movies) == 3 + 9 + 9 * 4  # mistakes, clusters, codewords
    assert all(movie.n_frames > 10 for movie in movies)


def test_scripts_that_matplotlib_has_no_font_for(tmp_path, evaluation, collection, recwarn):
    page = Page(tmp_path, replace(evaluation, classes=np.array(["水", "火", "雨"])), collection[0])
    assert "火".encode() in page.files("svg")[0].read()
    assert not recwarn


def test_mistakes_come_commonest_first(tmp_path, evaluation, collection):
    text = Page(tmp_path, evaluation, collection[0]).text
    assert [each for each in text if each.startswith("video ")] == ["video 6", "video 7", "video 2"]


def test_a_large_collection_of_long_clips_gives_a_small_page(tmp_path, clustering):
    class Tree:
        hierarchy_ = replace(clustering.hierarchy_, labels=np.arange(5000) % [[50], [5]])

    clip = np.random.default_rng(0).integers(256, size=(100, 40, 400), dtype=np.uint8)
    dtcore.write_video(path := tmp_path / "long.npy", clip)
    page = Page(tmp_path, Tree(), [path] * 5000, max_clips=10)
    movies = [Image.open(file) for file in page.files("webp")]
    assert [(movie.n_frames, movie.size) for movie in movies] == [(24, (13, 13))] * 10
    assert any("10 of the clips are shown" in each for each in page.text)


def test_a_failure_leaves_the_old_page(tmp_path, evaluation, collection):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(ValueError, match="9 clips, not 2"):
        write_report(path, evaluation, collection[0][:2])
    with pytest.raises(ValueError, match="VideoClassifier is none of them"):
        write_report(path, dtcore.VideoClassifier(), collection[0])
    assert path.read_text() == "old"
