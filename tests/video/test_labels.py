import unicodedata

import numpy as np
import pytest

from dtcore import write_video
from dtcore.video.labels import Collection, find_videos, read_collection


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8"):
        touch(tmp_path, "c/a.mp4", "c/é b.mp4")
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path / "labels.csv"

    return write


def test_class_folders_hold_files_and_folders_of_frames(tmp_path):
    files = touch(tmp_path, "NA/2.MP4", "NA/10.avi", "NA/more/x.mov")
    touch(tmp_path, "NA/Thumbs.db", "NA/._2.MP4", "NA/cover.jpg", ".git/x.mp4", "README.txt")
    touch(tmp_path, "sea/take/1.png", "sea/take/2.png", "sea/take/truth.mat", "__MACOSX/x.mp4")
    (tmp_path / "sea/loop").symlink_to(tmp_path)
    expected = Collection([*files, tmp_path / "sea/take"], ["NA", "NA", "NA", "sea"])
    assert read_collection(tmp_path) == expected


def test_a_clip_outside_any_class_points_to_the_table(tmp_path):
    touch(tmp_path, "a.mp4", "labels.csv")
    with pytest.raises(ValueError, match=r"a\.mp4 is in no class.*labels\.csv"):
        read_collection(tmp_path)


def test_tiffs_are_clips_if_stacks_and_frames_if_not(tmp_path):
    for folder, n_frames in (("frames", 1), ("stacks", 5)):
        (tmp_path / folder).mkdir()
        for name in ("1.tif", "2.tif"):
            write_video(tmp_path / folder / name, np.zeros((n_frames, 6, 6)))
    expected = [tmp_path / name for name in ("frames", "stacks/1.tif", "stacks/2.tif")]
    assert find_videos([tmp_path, tmp_path / "stacks/1.tif"]) == expected


def test_find_videos_names_what_it_cannot_use(tmp_path):
    with pytest.raises(ValueError, match="holds no videos"):
        find_videos(tmp_path)
    with pytest.raises(FileNotFoundError, match="gone"):
        find_videos([tmp_path / "gone"])


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nc/a.mp4,007\nc/é b.mp4,=1+1 x",
        "\ufeffFile;LABEL\r\nc\\a.mp4;007\r\nc\\é b.mp4;=1+1 x\r\n",
        "My clips, 2024;;\n;;\n;label;file\n;007;c/a.mp4\n\n;;\n;=1+1 x;c/é b.mp4\n",
        '"file"\t"label"\r"c/a.mp4"\t"007"\r"c/é b.mp4"\t"=1+1\xa0x"',
        "file , label\nc/a.mp4 , 007\nfile,label\n./c/a.mp4,007\nc/é b.mp4,=1+1 x,,",
        unicodedata.normalize("NFD", "file,label\nc/a.mp4,007\nc/é b.mp4,=1+1 x"),
    ],
)
def test_spreadsheet_habits_change_nothing(table, tmp_path, text):
    files = [tmp_path / "c/a.mp4", tmp_path / "c/é b.mp4"]
    assert read_collection(table(text)) == Collection(files, ["007", "=1+1 x"])


def test_other_columns(table):
    path = table('file,Sky,tags,fold,group\nc/a.mp4,NA,"a; b|c,a",1,x\nc/é b.mp4,dull,,2,x')
    found = read_collection(path, label_column="sky")
    assert found == Collection(
        found.files, ["NA", "dull"], [["a", "b", "c"], []], ["1", "2"], ["x", "x"]
    )
    with pytest.raises(ValueError, match="no column 'wind'; it has file, sky"):
        read_collection(path, label_column="wind")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\n\nc/gone.mp4,x", "line 3.*gone"),
        ("file,label\nc/a.mp4\nc/é b.mp4,x", "line 2.*'label' cell is empty"),
        ("file,label\nc/a.mp4,x\nc/a.mp4,y", "line 3.*line 2"),
        ("file,tags\nc/a.mp4,x,y", "line 2 has more cells"),
        ('file,label\nc/a.mp4,"x\nc/é b.mp4,y', "line 2.*quote"),
        ("file,label,Label\nc/a.mp4,x,y", "more than one 'label'"),
        ("file,label\n", "lists no files"),
        ("name,label\nc/a.mp4,x", "'file' column"),
    ],
)
def test_mistakes_are_located(table, text, message):
    with pytest.raises((ValueError, FileNotFoundError), match=rf"labels\.csv.*{message}"):
        read_collection(table(text))


def test_another_encoding_is_refused(table):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        read_collection(table("file,label\nc/a.mp4,fumée", "cp1252"))


@pytest.mark.parametrize(
    "header",
    [
        "n,filename,class",
        "n,File Name,Category",
        "video,path,label",
        "Video,,\nn,video_path,class_name",
        "path,file,label",
    ],
)
def test_other_headings(table, tmp_path, header):
    found = read_collection(table(f"{header}\n1,c/a.mp4,x"))
    assert found == Collection([tmp_path / "c/a.mp4"], ["x"])


def test_rival_headings_are_not_guessed_at(table):
    path = table("file,class,category\nc/a.mp4,x,y")
    with pytest.raises(ValueError, match="'class' or 'category'"):
        read_collection(path)
    assert read_collection(path, "category").labels == ["y"]


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        *((cell, ["a", "b c"]) for cell in ("['a', 'b c']", "['a' 'b c']", '["a","b c"]')),
        *((cell, ["a", "b c"]) for cell in ("{'a', 'b c'}", 'c("a", "b c")', "[a, b c]")),
        ("[np.str_('a'), np.str_('b')]", ["a", "b"]),
        ("('a',)", ["a"]),
        ("""["it's", 'x, y', 'caf\\xe9']""", ["it's", "x, y", "café"]),
        ("[]", []),
        ("set()", []),
        ("[a];(b)", ["[a]", "(b)"]),
    ],
)
def test_tags_written_as_lists(table, cell, tags):
    quoted = cell.replace('"', '""')
    assert read_collection(table(f'file,tags\nc/a.mp4,"{quoted}"')).tags == [tags]


def test_every_faulty_line_is_named_and_missing_files_may_be_kept(table):
    path = table("file,label\nx.mp4,a\nc/a.mp4,b\ny.mp4,c")
    with pytest.raises(FileNotFoundError, match=r"line 2.*x\.mp4.*line 4.*y\.mp4"):
        read_collection(path)
    assert read_collection(path, missing_ok=True).labels == ["a", "b", "c"]


def test_a_gap_that_was_saved_as_text_is_pointed_out(table):
    with pytest.warns(UserWarning, match="line 2.*'nan' looks like a missing value"):
        assert read_collection(table("file,label\nc/a.mp4,nan")).labels == ["nan"]


def test_folds_and_groups_however_their_numbers_were_exported(table):
    found = read_collection(
        table("file,label,fold,group\nc/a.mp4,,2.0,007\0\nc/é b.mp4,,\uff12,007")
    )
    assert found == Collection(found.files, None, None, ["2", "2"], ["007", "007"])
