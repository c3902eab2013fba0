"""The AVDL paper's classifiers, which see a few small, grey excerpts of each clip."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.features.estimator import VideoEstimator
from dtcore.features.excerpts import Excerpts, level_of
from dtcore.features.reading import ReadSpec, read_headers
from dtcore.lds.mixture import Mixture
from dtcore.recognition.folds import encode_classes, encode_groups
from dtcore.recognition.heads.dictionaries import LeastError, Map, Penalties
from dtcore.recognition.heads.martin import NearestTexture, texture_of
from dtcore.recognition.heads.tiles import TileDiscriminant
from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_float, check_int
from dtcore.support.parallel import parallel_map
from dtcore.support.resources import serial_blas
from dtcore.video.source import Videos, VideoSource

ExcerptHead: TypeAlias = TileDiscriminant | LeastError | NearestTexture


@dataclass(eq=False, repr=False, kw_only=True)
class ExcerptClassifier(ClassifierMixin, VideoEstimator):
    """Holds how excerpts are taken, as its features, and a head that classifies them."""

    max_side: int = 64
    random_state: Seed = 0
    _excerpt_frames: ClassVar[int]

    def fit(self, videos: Videos, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from labelled clips.

        Parameters
        ----------
        videos
        y : array of shape (n_videos,)
            Each clip's class.
        groups : array of shape (n_videos,), optional
            It is checked but not used, since nothing is tuned on held-out clips.

        Returns
        -------
        self
        """
        batch, max_side = self._training_batch(videos), check_int(self.max_side, "max_side")
        encode_classes(y, batch.n_clips), encode_groups(groups, batch.n_clips)
        spec = ReadSpec.suiting(read_headers(batch, None), self.reader, max_side)
        features = Excerpts(replace(spec, color=False, trim_bars=True), self._excerpt_frames)
        clips = batch.map(features.read, "Reading clips")
        batch.check(need_one=True)
        level = float(np.median(list(map(level_of, clips.values()))))
        features = replace(features, spec=replace(features.spec, peak=level))

        classes, labels = encode_classes(y, batch.n_clips, batch.good)
        seed = int(as_generator(self.random_state).integers(2**31))
        map_ = partial(parallel_map, n_jobs=self.n_jobs, progress=self.progress, in_process=True)
        with serial_blas:
            self.head_ = self._learn(
                list(map(features.on_scale, clips.values())), labels, seed, map_
            )
        self.features_, self.classes_ = features, classes
        self._note_skipped(batch)
        return self

    def predict(self, videos: Videos) -> Array:
        """Give the class of each video.

        Parameters
        ----------
        videos

        Returns
        -------
        array of shape (n_videos,)
        """
        check_is_fitted(self)
        batch = self._batch(videos)
        labels = batch.map(partial(_classify, self.features_, self.head_), "Scoring clips")
        batch.check()
        return batch.aligned(self.classes_[list(labels.values())], None)

    def _learn(self, clips: list[Array], labels: Array, seed: int, map_: Map) -> Any:
        raise NotImplementedError

    def _fitted_spec(self) -> ReadSpec:
        return self.features_.spec

    def _facts(self) -> dict[str, Any]:
        return {"classes": self.classes_.tolist()}


def _classify(features: Excerpts, head: ExcerptHead, source: VideoSource) -> int:
    return head.classify(features.read(source))


@dataclass(eq=False, repr=False)
class AVDLClassifier(ExcerptClassifier):
    """Learns one AVDL model for each class, and classifies clips by their errors e_y and e_x.

    Parameters
    ----------
    method : {"tiles", "src"}, default="tiles"
        "tiles" models small tiles, and weighs all their errors in a linear discriminant. It still
        recognises clips that are partly hidden. "src" is the paper's rule: whole frames, and the
        least error.
    n_atoms : int, optional
        For each class. By default 16 for "tiles" and 32 for "src".
    l1 : float, optional
        The elastic net's penalty, for signals of unit norm. By default 0.1 or 0.03.
    max_side : int, default=64
        Larger frames are shrunk to this many pixels.
    reader, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The classes, sorted.
    dictionaries_, transitions_ : arrays of shape (n_classes, k, m) and (n_classes, k, k)
        Each class's atoms, and the dynamics of their codes.
    skipped_

    Examples
    --------
    >>> clips, labels = dtcore.datasets.make_clips(2, 20, (24, 24), random_state=0)
    >>> dtcore.AVDLClassifier().fit(clips, labels).predict(clips[:1]).tolist()
    ['water']
    """

    method: Literal["tiles", "src"] = "tiles"
    n_atoms: int | None = None
    l1: float | None = None
    _excerpt_frames = 20

    @property
    def dictionaries_(self) -> Array:
        """Each class's atoms."""
        return self.head_.models.dictionaries

    @property
    def transitions_(self) -> Array:
        """Each class's transition matrix."""
        return self.head_.models.transitions

    def _learn(self, clips: list[Array], labels: Array, seed: int, map_: Map) -> ExcerptHead:
        check_choice(self.method, "method", ("tiles", "src"))
        n_atoms, l1 = (16, 0.1) if self.method == "tiles" else (32, 0.03)
        n_atoms = n_atoms if self.n_atoms is None else check_int(self.n_atoms, "n_atoms")
        penalties = Penalties(l1 if self.l1 is None else check_float(self.l1, "l1"))
        classes = [[clips[i] for i in np.flatnonzero(labels == c)] for c in np.unique(labels)]
        if self.method == "tiles":
            return TileDiscriminant.learn(classes, n_atoms, penalties, seed, map_)
        return LeastError.learn(classes, clips[0].shape[2:], n_atoms, penalties, seed, map_)

    def _facts(self) -> dict[str, Any]:
        return {"method": self.method} | super()._facts()


@dataclass(eq=False, repr=False)
class MartinClassifier(ExcerptClassifier):
    """Gives a clip the class of the training clip whose texture is nearest by Martin's distance.

    Parameters
    ----------
    n_states : int, default=10
        States in each clip's texture.
    max_side : int, default=64
        Larger frames are shrunk to this many pixels.
    reader, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The classes, sorted.
    textures_, labels_ : Mixture, and array of int
        Each training clip's texture, and its index in `classes_`.
    size_ : (height, width)
        The frame size of the first training clip, to which all clips are brought.
    skipped_

    Examples
    --------
    >>> clips, labels = dtcore.datasets.make_clips(2, 20, (24, 24), random_state=0)
    >>> dtcore.MartinClassifier(5).fit(clips, labels).predict(clips[:1]).tolist()
    ['water']
    """

    n_states: int = 10
    _excerpt_frames = 50

    @property
    def textures_(self) -> Mixture:
        """Each training clip's texture."""
        return self.head_.textures

    @property
    def labels_(self) -> Array:
        """Each training clip's index in `classes_`."""
        return self.head_.labels

    @property
    def size_(self) -> tuple[int, int]:
        """The frame size to which all clips are brought."""
        return self.head_.size

    def _learn(self, clips: list[Array], labels: Array, seed: int, map_: Map) -> ExcerptHead:
        settings = clips[0].shape[2:], check_int(self.n_states, "n_states"), seed
        textures = map_(lambda clip, _: texture_of(clip, *settings), clips, "Learning clips")
        return NearestTexture(Mixture(textures), labels, *settings)
