"""No class vanishes without a word, and no folder of stills becomes one."""

import shutil

import numpy as np
import pytest
from PIL import Image

from dtcore import write_video
from dtcore.video.labels import find_videos, read_collection

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def root(tmp_path):
    for name in ("fire", "sea"):
        (tmp_path / name).mkdir()
        write_video(tmp_path / name / f"{name}1.mp4", np.zeros((3, 16, 16), np.uint8), fps=25)
    return tmp_path


def pictures(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.new("L", (16, 16)).save(folder / f"{name}.jpg")


@pytest.mark.parametrize("name", ["a.qt", "a.DAT", "a.mp4.001", "no suffix"])
def test_a_video_is_found_whatever_it_is_called(root, name):
    (root / "sea/sea1.mp4").rename(root / "sea" / name)
    for sidecar in ("README", "a.json", "a.xmp", "Thumbs.db"):
        (root / "sea" / sidecar).write_text("no video")
    shutil.copy(root / "fire/fire1.mp4", root / "fire/fire1.LRV")
    assert read_collection(root).files == [root / "fire/fire1.mp4", root / "sea" / name]


def test_a_broken_file_beside_its_like_is_kept_to_be_named(root):
    shutil.copy(root / "sea/sea1.mp4", root / "sea/b.rec")
    (root / "sea/a.rec").write_text("cut off")
    assert root / "sea/a.rec" in find_videos(root)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda folder: folder.mkdir(), "it is empty"),
        (lambda folder: folder.symlink_to("unmounted"), "leads nowhere"),
        (lambda folder: folder.mkdir() or (folder / "a.nd2").write_text("?"), r"a\.nd2"),
        (lambda folder: pictures(folder, "one"), r"one\.jpg"),
    ],
)
def test_a_class_without_clips_is_named(root, make, reason):
    make(root / "rain")
    with pytest.warns(UserWarning, match=f"rain is no class.*{reason}"):
        assert read_collection(root).labels == ["fire", "sea"]


@pytest.mark.parametrize(
    ("folder", "names"),
    [
        ("pictures", "123"),
        ("sea/Thumbnails", "123"),
        ("previews/sea", "123"),
        ("sea/small", ["sea1", "sea1.mp4"]),
        ("sea/photos", ["beach", "pier", "boat"]),
    ],
)
def test_stills_are_named_and_left_out(root, folder, names):
    pictures(root / folder, *names)
    with pytest.warns(UserWarning, match=f"leaving out .*{folder}"):
        assert read_collection(root).labels == ["fire", "sea"]


def test_folders_of_frames_stay_clips(root):
    pictures(root / "still/take", "f1", "f2", "f3")
    assert read_collection(root).labels == ["fire", "sea", "still"]
    pictures(root / "only/a", *"123")
    pictures(root / "only/b", *"123")
    assert read_collection(root / "only").labels == ["a", "b"]
