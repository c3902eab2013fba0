"""Learning a scene in three passes over its footage: its textures, its places and its threshold."""

from collections import defaultdict
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from dtcore.monitoring.anomaly_cells import CellDescriber
from dtcore.monitoring.anomaly_footage import Folds, Footage
from dtcore.monitoring.anomaly_places import CueScales, Places, moments_of
from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.monitoring.anomaly_textures import Sample, learn_textures, merged, sample_clip
from dtcore.support.checks import Array, as_generator
from dtcore.video.stream import FrameStream

_AT_ONCE = 32  # averages whose moments are summed in one product


class Scene(NamedTuple):
    """All that training learns."""

    describer: CellDescriber
    places: Places
    scales: CueScales
    threshold: float


def learn_scene(footage: Footage) -> Scene:
    """Learns in memory that does not grow with the length of the footage."""
    describer, folds = _learn_describer(footage)
    places, held_out = _learn_places(footage, describer, folds)
    return Scene(describer, places, *_calibrate(footage, describer, folds, held_out))


def _learn_describer(footage: Footage) -> tuple[CellDescriber, Folds]:
    view, options = footage.view, footage.batch.options
    rng, n_windows, samples = as_generator(options.random_state), {}, list[Sample]()
    draw = partial(sample_clip, view, int(rng.integers(2**31)))
    for clip, (sample, count) in footage.map(draw, "Learning textures"):
        samples, n_windows[clip] = [merged([*samples, sample])], count
    # The last frames of a clip may fall short of another window, and they count too.
    if view.n_frames(sum(n_windows.values()) + 1) <= SETTINGS.least_frames:
        raise ValueError(
            f"learning a scene takes at least {SETTINGS.least_frames} frames of it, and these "
            f"videos amount to about {view.n_frames(sum(n_windows.values()))}"
        )
    folds, (sample,) = Folds(n_windows), samples

    # The unseen folds are drawn on only if hardly anything moves outside them.
    unseen = folds.is_unseen(sample.places[:, 0], sample.places[:, 1])
    enough = max(np.sum(~unseen), 2 * SETTINGS.n_regions * SETTINGS.n_region_textures)
    sample = sample.take(np.argsort(unseen, kind="stable")[:enough])
    textures = learn_textures(sample, options, rng)
    fits = textures.component_log_likelihood(sample.patches, n_jobs=options.n_jobs)
    strong = float(np.clip(np.median(sample.motion), *np.square(SETTINGS.strong_motion)))
    describer = CellDescriber(
        view,
        textures,
        faint=strong * SETTINGS.faint_share**2,
        strong=strong,
        usual_fit=float(fits.max(axis=1).mean()),
        cell=SETTINGS.cell,
        blur=SETTINGS.blur,
        n_pooled=folds.n_pooled,
        look_ahead=SETTINGS.look_ahead,
    )
    return describer, folds


def _learn_places(
    footage: Footage, describer: CellDescriber, folds: Folds
) -> tuple[Places, list[Places]]:
    """The places of all the footage, and for each fold those of the footage without its frames."""
    moments: dict[range, Array] = defaultdict(lambda: np.zeros(()))
    for _, parts in footage.map(partial(_moments, describer, folds), "Learning places"):
        for shared in list(parts):  # each is freed as it is added, since moments are large
            moments[shared] = moments[shared] + parts.pop(shared)

    def without(fold: int | None) -> Places:
        kept = (each for shared, each in moments.items() if fold not in shared)
        return Places.of(sum(kept, np.zeros(())))

    return without(None), [without(fold) for fold in range(SETTINGS.n_folds)]


def _calibrate(
    footage: Footage, describer: CellDescriber, folds: Folds, held_out: list[Places]
) -> tuple[CueScales, float]:
    """The scale of each cue and the threshold, from scores of held-out footage."""
    clips = footage.map(partial(_peaks, describer, folds, held_out), "Setting the threshold")
    rows = np.array([row for _, rows in clips for row in rows])
    peaks, unseen = rows[:, 1:], np.isin(rows[:, 0], SETTINGS.unseen_folds)
    scales = CueScales.of(peaks)
    highest = max(float(np.quantile(scales.scores(peaks[unseen]), SETTINGS.alarm_quantile)), 1)
    # Short footage has shown less of what is normal, so it gets a wider margin.
    return scales, highest * (1 + SETTINGS.margin * (folds.n_pooled / folds.total) ** 0.5)


def _moments(
    describer: CellDescriber, folds: Folds, clip: int, stream: FrameStream
) -> dict[range, Array]:
    """A clip's moments, kept apart by the folds that they must not be used to score."""
    moments: dict[range, Array] = {}
    averages = enumerate(describer.describe(stream))
    for shared, run in groupby(averages, lambda each: folds.sharing(clip, each[0])):
        while values := [cells.values for _, cells in islice(run, _AT_ONCE)]:
            moments[shared] = moments.get(shared, 0) + moments_of(np.array(values))
    return moments


def _peaks(
    describer: CellDescriber, folds: Folds, held_out: list[Places], clip: int, stream: FrameStream
) -> list[tuple[float, ...]]:
    """The fold of some evenly spaced averages, then each cue's peak under the other folds."""
    rows, step = [], folds.total // SETTINGS.most_peaks + 1
    for i, cells in islice(enumerate(describer.describe(stream)), 0, None, step):
        fold = int(folds.of(clip, i))
        rows.append((fold, *held_out[fold].cues(cells.values).max(axis=(0, 1))))
    return rows
