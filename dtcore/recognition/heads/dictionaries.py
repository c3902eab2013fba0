"""Recognition by how well each class's dictionary and transition matrix explain a clip.

A clip is given as its excerpts, (excerpts, frames, H, W). A *track* is one tile, or the whole
frame, followed through one excerpt.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Self, TypeAlias

import numpy as np

from dtcore.features.excerpts import whole_frames
from dtcore.sparse.cost import Iterate, Problem, transitions_within
from dtcore.sparse.learning import lbfgs, plain_dictionary
from dtcore.support.checks import Array

#: `parallel_map` with an estimator's options.
Map: TypeAlias = Callable[[Callable[[Any, int], Any], Sequence[Any], str], list[Any]]

_TRAINING_VALUES = 2**17  # about the most that one class's dictionary learns from


@dataclass(frozen=True)
class Penalties:
    """The weights of AVDL's cost, for signals of about unit norm."""

    l1: float
    l2: float = 0.005
    gamma: float = 1.0
    data_weight: float = 2.0

    def problem(self, tracks: list[Array] | Array) -> Problem:
        follows = transitions_within([len(track) for track in tracks])
        signals = np.vstack(list(tracks))
        return Problem(signals, follows, self.l1, self.l2, self.gamma, self.data_weight)


@dataclass(frozen=True, eq=False)
class ClassDictionaries:
    """An AVDL model for each class."""

    penalties: Penalties
    dictionaries: Array  # (classes, atoms, values)
    transitions: Array  # (classes, atoms, atoms)

    @classmethod
    def learn(
        cls,
        classes: list[list[Array]],
        tracks_of: Callable[[Array], Array],
        n_atoms: int,
        penalties: Penalties,
        seed: int,
        map_: Map,
    ) -> Self:
        def learn_class(clips: list[Array], threads: int) -> tuple[Array, Array]:
            tracks = [track for clip in clips for track in tracks_of(clip)]
            count = max(_TRAINING_VALUES // tracks[0].size, 64)
            chosen = np.random.default_rng(seed).permutation(len(tracks))[:count]
            start = plain_dictionary(penalties.problem([tracks[i] for i in chosen]), n_atoms, 5)
            *_, point = start, *islice(lbfgs(start), 8)
            return point.D, point.A

        models = map_(learn_class, classes, "Learning classes")
        return cls(penalties, *map(np.array, zip(*models, strict=True)))

    def errors(self, tracks: Array) -> Array:
        """e_y^2 and e_x^2 for each transition: (tracks, transitions, classes, 2)."""
        problem, errors = self.penalties.problem(tracks), []
        for D, A in zip(self.dictionaries, self.transitions, strict=True):
            point = Iterate(problem, D, A=A)
            e_y = between_frames(np.vecdot(point.R, point.R).reshape(tracks.shape[:2]))
            errors.append([e_y, np.vecdot(point.E, point.E)[problem.follows].reshape(e_y.shape)])
        return np.transpose(errors, (2, 3, 0, 1))


@dataclass(frozen=True, eq=False)
class LeastError:
    """The AVDL paper's rule: whole frames of one `size`, and the class with the least error."""

    models: ClassDictionaries
    size: tuple[int, int]

    @classmethod
    def learn(cls, classes: list[list[Array]], size: tuple[int, int], *options: Any) -> Self:
        return cls(ClassDictionaries.learn(classes, partial(_frame_tracks, size), *options), size)

    def classify(self, clip: Array) -> int:
        errors = self.models.errors(_frame_tracks(self.size, clip)).sum(axis=(0, 1))
        return int(np.argmin(errors @ (self.models.penalties.data_weight, 1)))


def _frame_tracks(size: tuple[int, int], clip: Array) -> Array:
    frames = whole_frames(clip, size)
    frames -= frames.mean(1, keepdims=True)
    return frames / (np.sqrt(np.vecdot(frames, frames).mean()) or 1)


def between_frames(values: Array) -> Array:
    """Values for frames, averaged to values for transitions."""
    return (values[:, 1:] + values[:, :-1]) / 2
