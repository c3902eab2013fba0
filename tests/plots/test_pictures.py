from io import BytesIO

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator

import dtcore
from dtcore import plots
from dtcore.plots.previews import codeword_previews, enlarged
from dtcore.plots.style import colors
from dtcore.plots.text import printable
from dtcore.plots.thumbnails import thumbnail

SHOWN = ["$x^$", "<script>alert(1)</script>", r'_"é\x1b']


def drawn(ax):
    ax.figure.savefig(BytesIO(), format="raw", dpi=30)
    return ax


def texts(items):
    return [item.get_text() for item in items]


def test_confusion_has_truth_in_rows_and_literal_names(evaluation, ax):
    assert drawn(plots.confusion(evaluation, ax=ax)) is ax
    assert texts(ax.get_yticklabels()) == texts(ax.get_xticklabels()) == SHOWN
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "2", (1, 0): "1", (1, 1): "3", (0, 2): "2", (2, 2): "1"}


def test_a_figure_is_made_if_none_is_given(evaluation):
    figure = drawn(plots.confusion(evaluation)).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


def test_convergence_of_a_fit_and_of_avdl(collection, ax):
    fit = dtcore.fit_mixture(np.random.default_rng(0).random((20, 10, 4)), 2, 2, random_state=0)
    avdl = dtcore.AVDL(4, max_iter=3).fit(collection[0][0])
    for model, history in ((fit, fit.history), (avdl, avdl.history_)):
        assert_array_equal(plots.convergence(model, ax=ax).lines[-1].get_ydata(), history)
    with pytest.raises(ValueError, match="not Mixture"):
        plots.convergence(fit.mixture, ax=ax)


def test_each_row_of_the_tree_shows_one_cluster(clustering, collection, evaluation, ax):
    clips = collection[0]
    drawn(plots.tree(clustering, clips, evaluation.truth, ax=ax))
    assert texts(ax.get_legend().get_texts()) == SHOWN
    rows = {}
    for image in ax.images:
        (i,) = np.flatnonzero((clips[:, 0] == image.get_array()).all(axis=(1, 2, 3)))
        rows.setdefault(image.get_extent()[2], set()).add(tuple(clustering.hierarchy_.labels[:, i]))
    assert len(ax.images) == 9
    paths = [path for (path,) in rows.values()]
    assert paths == sorted(set(paths), key=lambda path: path[::-1])


def test_the_tree_of_a_bare_hierarchy(clustering, collection, ax):
    drawn(plots.tree(clustering.hierarchy_, ax=ax))
    widths, sizes = (
        np.sort(a) for a in ([b.get_width() for b in ax.patches], np.bincount(clustering.labels_))
    )
    assert_allclose(widths / widths.sum(), sizes / 9)
    with pytest.raises(ValueError, match="9 clips, not 4"):
        plots.tree(clustering, collection[0][:4], ax=ax)


@pytest.mark.parametrize("shift", [(0, 1), (-1, 0), (1, 1)])
def test_an_enlarged_codeword_drifts_as_its_patches_do(shift):
    scene = np.random.default_rng(0).random((48, 48))
    scene = sum(np.roll(scene, offset, (0, 1)) for offset in np.ndindex(3, 3))
    video = np.array([np.roll(scene, np.multiply(shift, t), (0, 1)) for t in range(16)])
    patches = dtcore.PatchExtractor((8, 3, 3), (4, 3, 3), normalize="contrast")
    field = enlarged(dtcore.fit_texture(patches.extract(video), 5), patches.size)[..., 0] - 127.5
    moves = [(dy - 1, dx - 1) for dy, dx in np.ndindex(3, 3)]
    assert max(moves, key=lambda d: np.sum(np.roll(field, (1, *d), (0, 1, 2)) * field)) == shift


def test_a_codeword_is_matched_where_it_occurs(clustering, collection):
    flame, water = collection[0][0], collection[0][-1]
    k = clustering.features_.transform([flame])[0].argmax()
    still = np.zeros_like(flame)
    (card,) = codeword_previews(
        clustering, [still, water, np.concatenate([water, flame], 2)], [k], 1
    )
    red, _, blue = card.clips[1].mean(axis=(0, 1, 2))
    assert red > 2 * blue


def test_codewords_with_and_without_clips(clustering, collection, ax):
    assert len(drawn(plots.codewords(clustering, collection[0], 4, ax=ax)).images) == 12
    ax.clear()
    assert len(set(texts(plots.codewords(clustering.features_, ax=ax).texts))) == 9
    with pytest.raises(ValueError, match="from 0 to 8"):
        plots.codewords(clustering, which=[9], ax=ax)


def test_regions_are_tinted_and_outlined(ax):
    labels = np.repeat([[0] * 5 + [1] * 5], 8, axis=0)
    picture = plots.segment_overlay(np.zeros((2, 8, 10)), labels, ax=ax).images[0].get_array()
    assert_allclose(picture[0, [0, -1]], 0.4 * 255 * colors(2), atol=1)
    assert picture[:, 5].min() == 255
    with pytest.raises(ValueError, match=r"shape \(8, 10\)"):
        plots.segment_overlay(np.zeros((2, 8, 10)), labels.T, ax=ax)
    with pytest.raises(ValueError, match="no frame 2"):
        plots.segment_overlay(np.zeros((2, 8, 10)), labels, frame=2, ax=ax)


def test_tags_are_painted_where_they_lie(clustering, collection, ax):
    clips, kinds = collection
    annotator = dtcore.VideoAnnotator(features=FrozenEstimator(clustering.features_))
    annotator.fit(clips, kinds[:, None])
    drawn(plots.tag_overlay(annotator, np.concatenate([clips[0], clips[-1]], 2), ax=ax))
    assert set(texts(ax.get_legend().get_texts())[:2]) == {"flame", "water"}
    left, right = (half.mean(axis=(0, 1)) for half in np.hsplit(ax.images[0].get_array(), 2))
    assert (left.argmax(), right.argmax()) == tuple(colors(3)[[0, 2]].argmax(axis=1))
    with pytest.raises(ValueError, match="not 'snow'"):
        plots.tag_overlay(annotator, clips[0], "snow", ax=ax)


@pytest.mark.parametrize("scale", [np.uint16(4), 1.0, -1e-6])
def test_dim_or_unscaled_footage_is_stretched(collection, scale):
    frames = thumbnail(collection[0][0] * scale, None, 5, 16).frames
    assert (frames.shape, frames.min(), frames.max()) == ((5, 16, 16, 3), 0, 255)


def test_a_fade_from_black_does_not_wash_out_the_overlay(ax):
    fade = (np.arange(32)[:, None, None] * np.full((4, 4), 4)).astype(np.uint8)
    picture = plots.segment_overlay(fade, np.zeros((4, 4), int), frame=25, ax=ax).images[0]
    assert_allclose(picture.get_array()[0, 0], 0.6 * 100 + 0.4 * 255 * colors(1)[0], atol=1)


def test_long_names_keep_both_ends():
    assert printable("abcdefghij", 6) == "abc…ij"
