import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import VideoIndex, write_video
from dtcore.datasets import make_clips


def test_search_finds_the_same_kind_and_added_clips(train, unseen):
    index = VideoIndex(random_state=0).fit(train[0])
    ids, distances = index.search(unseen[0], k=3)
    assert ids.shape == distances.shape == (12, 3)
    assert_array_equal(train[1][ids[:, 0]], unseen[1])
    assert (np.diff(distances) >= 0).all()

    codebook = index.features_.codebook_
    ids, distances = index.add(unseen[0]).search(unseen[0], k=100)
    assert index.features_.codebook_ is codebook
    assert ids.shape == (12, 28)
    assert_array_equal(ids[:, 0], 16 + np.arange(12))
    assert_allclose(distances[:, 0], 0, atol=1e-12)


def test_files_are_known_by_path_and_updated(files, unseen):
    index = VideoIndex(random_state=0).fit(files)
    write_video(files[0], unseen[0][-1], lossless=True)
    index.add([files[0], unseen[0][0]])
    assert index.ids_ == [*map(str, files), 16]
    assert index.search(unseen[0][[-1, 0]], k=1)[0].tolist() == [[str(files[0])], [16]]


def test_a_grey_query_finds_a_colour_clip_that_was_added_since_the_last():
    clips, _ = make_clips(2, 24, (24, 24), True, random_state=0)
    grey = np.rint(clips[-1] @ [0.299, 0.587, 0.114]).astype(np.uint8)
    index = VideoIndex(random_state=0).fit(clips[:-1])
    assert index.search([grey], k=8)[0].shape == (1, 7)
    assert index.add(clips[-1:]).search([grey], k=1)[0].tolist() == [[7]]
