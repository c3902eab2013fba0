"""Recognition by how well each class's dictionary and transition matrix explain a clip."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dtcore.recognition.excerpts import ExcerptClassifier, whole_frames
from dtcore.sparse.cost import Iterate, Problem, transitions_within
from dtcore.sparse.learning import lbfgs, plain_dictionary
from dtcore.storage import storable
from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_float, check_int

_DEFAULTS = {"tiles": (16, 0.1), "src": (32, 0.03)}  # n_atoms and l1
_TILE, _STEP, _MOST_TILES = 5, 4, 8  # pixels across a tile and between tiles; tiles along a side
_L2, _GAMMA, _DATA_WEIGHT = 0.005, 1.0, 2.0  # for signals of about unit norm
_TRAINING_VALUES = 2**17  # about the most that one class's dictionary learns from
_SUSPECT = 1.15  # times the most flicker that a class showed in training
_DECISIVE = 10  # a lead in the discriminant, in nats
_CALM = 3  # times the change that a fifth of a clip's transitions stay under


class _Evidence(NamedTuple):
    features: Array  # (tiles, transitions, features)
    change: Array  # (tiles, transitions): the size of each tile's change
    flicker: float  # how sharply, in most frames, some tiles' contrast jumps


@storable
@dataclass(eq=False, repr=False)
class AVDLClassifier(ExcerptClassifier):
    """Learns one AVDL model for each class, and classifies by their errors e_y and e_x.

    "tiles" models small tiles, each centred and scaled, and a linear discriminant weighs the
    logarithms of all the errors. Something that moves in front of a texture makes its contrast
    flicker. So if a clip flickers more than its class ever did in training, it is judged again on
    its calm transitions alone. "src" is the paper's rule: whole frames, and the least error.

    Attributes:
        method: "tiles" or "src".
        n_atoms: For each class. By default 16 for "tiles" and 32 for "src".
        l1: The elastic net's penalty, for signals of unit norm. By default 0.1 or 0.03.
        random_state: For the sample that a large class is learned from.
        dictionaries_, transitions_: (classes, k, m) and (classes, k, k).
    """

    method: str = "tiles"
    n_atoms: int | None = None
    l1: float | None = None
    random_state: Seed = 0
    _excerpt_frames = 20

    def _learn(self, clips: list[Array], labels: Array) -> None:
        check_choice(self.method, "method", _DEFAULTS)
        k, l1 = _DEFAULTS[self.method]
        k = k if self.n_atoms is None else check_int(self.n_atoms, "n_atoms")
        self.l1_ = l1 if self.l1 is None else check_float(self.l1, "l1")
        self.size_ = clips[0].shape[2:]
        self.contrast_ = float(np.mean([_centred(_tiles(clip))[1].mean() for clip in clips])) or 1.0
        members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        by_class = [[clips[i] for i in each] for each in members]
        seed = int(as_generator(self.random_state).integers(2**31))
        models = self._map(partial(self._model, k, seed), by_class, "Learning classes")
        self.dictionaries_, self.transitions_ = map(np.array, zip(*models, strict=True))
        if self.method == "tiles":
            tracks, flickers = zip(*self._map(self._summary, clips, "Scoring clips"), strict=True)
            self.flicker_ = np.array([max(flickers[i] for i in each) for each in members])
            groups = [np.vstack([tracks[i] for i in each]) for each in members]
            self.coef_, self.intercept_ = _discriminant(groups)

    def _classify(self, clip: Array) -> int:
        if self.method == "src":
            return int(np.argmin(self._errors(self._signals(clip)).sum((0, 1)) @ (_DATA_WEIGHT, 1)))
        features, change, flicker = self._evidence(clip)
        scores = features @ self.coef_.T + self.intercept_
        moving = change >= min(change.max(), 1e-9)  # a tile inside a plain occluder is unchanged
        calm = moving & (change <= _CALM * np.quantile(change[moving], 0.2))
        whole, part = scores.mean((0, 1)), scores[calm].mean(0)
        first, second = whole.argmax(), part.argmax()
        excess = flicker > _SUSPECT * self.flicker_
        # An occluder may also pass for a class that flickers by nature, but not where it is calm.
        disguised = excess[second] and part[second] - part[first] > _DECISIVE
        return int(second if excess[first] or disguised else first)

    def _signals(self, clip: Array) -> Array:
        """What the dictionaries code: (tracks, frames, m), with norms of about 1."""
        if self.method == "tiles":
            tiles, contrast = _centred(_tiles(clip))
            return tiles / (contrast[..., None] + 0.05 * self.contrast_)
        frames = whole_frames(clip, self.size_)
        frames -= frames.mean(1, keepdims=True)
        return frames / (np.sqrt(np.vecdot(frames, frames).mean()) or 1)

    def _problem(self, tracks: list[Array] | Array) -> Problem:
        follows = transitions_within([len(track) for track in tracks])
        return Problem(np.vstack(list(tracks)), follows, self.l1_, _L2, _GAMMA, _DATA_WEIGHT)

    def _model(self, n_atoms: int, seed: int, clips: list[Array]) -> tuple[Array, Array]:
        """A class's dictionary and transition matrix."""
        tracks = [track for clip in clips for track in self._signals(clip)]
        count = max(_TRAINING_VALUES // tracks[0].size, 64)
        chosen = np.random.default_rng(seed).permutation(len(tracks))[:count]
        start = plain_dictionary(self._problem([tracks[i] for i in chosen]), n_atoms, rounds=5)
        *_, point = start, *islice(lbfgs(start), 8)
        return point.D, point.A

    def _errors(self, signals: Array) -> Array:
        """e_y^2 and e_x^2 for each transition: (tracks, transitions, classes, 2)."""
        problem, errors = self._problem(signals), []
        for D, A in zip(self.dictionaries_, self.transitions_, strict=True):
            point = Iterate(problem, D, A=A)
            e_y = _between(np.vecdot(point.R, point.R).reshape(signals.shape[:2]))
            errors.append([e_y, np.vecdot(point.E, point.E)[problem.follows].reshape(e_y.shape)])
        return np.transpose(errors, (2, 3, 0, 1))

    def _evidence(self, clip: Array) -> _Evidence:
        tiles, signals = _tiles(clip) / self.contrast_, self._signals(clip)
        contrast = _centred(tiles)[1]
        change, turn = (np.linalg.norm(np.diff(each, axis=1), axis=2) for each in (tiles, signals))
        sizes = np.log(np.stack([_between(contrast), change, turn**2], -1) + 5e-3)
        errors = np.log(self._errors(signals).reshape(*change.shape, -1) + 1e-3)
        features = np.dstack([errors, sizes, sizes**2, sizes * np.roll(sizes, 1, -1)])
        jumps = np.abs(np.diff(np.log(contrast + 0.1))).reshape(len(clip), -1, change.shape[1])
        return _Evidence(features, change, np.quantile(np.quantile(jumps, 0.85, axis=1), 0.25))

    def _summary(self, clip: Array) -> tuple[Array, float]:
        features, _, flicker = self._evidence(clip)
        return features.mean(1), flicker


def _tiles(clip: Array) -> Array:
    """A grid of tiles, each followed through each excerpt: (tracks, frames, pixels)."""
    windows = sliding_window_view(clip, (_TILE, _TILE), (2, 3))
    rows, columns = (
        np.linspace(0, n - 1, min(-(-(n - 1) // _STEP) + 1, _MOST_TILES)).round().astype(int)
        for n in windows.shape[2:4]
    )
    tiles = np.moveaxis(windows[:, :, rows[:, None], columns], 1, 3)
    return tiles.reshape(-1, clip.shape[1], _TILE**2).astype(float)


def _centred(tiles: Array) -> tuple[Array, Array]:
    """Tiles less their own means, and the norms of those."""
    centred = tiles - tiles.mean(2, keepdims=True)
    return centred, np.linalg.norm(centred, axis=2)


def _between(values: Array) -> Array:
    """Values for frames, averaged to values for transitions."""
    return (values[:, 1:] + values[:, :-1]) / 2


def _discriminant(groups: list[Array]) -> tuple[Array, Array]:
    """Linear scores for equally likely Gaussian classes that share a covariance."""
    means = np.array([group.mean(0) for group in groups])
    covariance = np.mean([np.cov(group.T, bias=True) for group in groups], 0)
    ridge = 1e-3 * np.trace(covariance) / len(covariance) + 1e-9
    coef = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means.T).T
    return coef, -np.vecdot(coef, means) / 2
