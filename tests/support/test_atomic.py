import errno
import os

import pytest

from dtcore import load, save
from dtcore.support.atomic import atomic_write


def test_the_old_file_stays_until_the_end_and_keeps_its_mode(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    path.chmod(0o640)
    (link := tmp_path / "link.txt").symlink_to(path)
    with atomic_write(link) as draft:
        draft.write_text("new")
        assert (draft.suffix, path.read_text()) == (".txt", "old")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert link.is_symlink() and not draft.exists()


def test_a_new_file_has_the_usual_mode(tmp_path):
    save(1, tmp_path / "a")
    (tmp_path / "b").touch()
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "b").stat().st_mode


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    save([1], path := tmp_path / "model.dtc")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.dtc"):
        save([2], path)
    assert load(path) == [1] and list(tmp_path.iterdir()) == [path]


def test_impossible_targets_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.dtc"):
        save(1, tmp_path / "gone" / "model.dtc")
    with pytest.raises(OSError, match="folder"):
        save(1, tmp_path)
