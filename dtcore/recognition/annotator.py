"""Tagging videos, from tags that say what a clip shows but not where."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch
from dtcore.features.clip_models import learn_clips
from dtcore.features.external import Transformer
from dtcore.features.likelihoods import TagLikelihoods
from dtcore.features.transformers import TextureFeatures
from dtcore.lds.mixture import Mixture
from dtcore.recognition.base import FeatureEstimator
from dtcore.recognition.copies import join_copies
from dtcore.recognition.folds import encode_groups, encode_tags
from dtcore.recognition.heads.calibration import Sigmoid, Softmax
from dtcore.recognition.heads.head import Identity
from dtcore.recognition.heads.ridge import Ridge, train_ridge_tagger
from dtcore.recognition.metric import Metric
from dtcore.support.checks import Array, as_generator, check_choice, check_int
from dtcore.support.resources import serial_blas
from dtcore.video.source import VideoLike, Videos, rereadable

_MAP_BLUR = 0.04  # of the frame


@dataclass(eq=False, repr=False)
class VideoAnnotator(FeatureEstimator):
    """Gives each video several tags, and shows where in the picture each applies.

    Parameters
    ----------
    method : {"ridge", "sml"}, default="ridge"
        "ridge" regresses each tag on the features. "sml" is the HEM paper's supervised multiclass
        labelling, with a mixture for each tag. It takes from `features` only how each clip is
        learned, and by default uses 5 states, since with more it ranks tags less reliably.
    features
    n_tag_components : int, default=8
        For "sml", the textures in each tag's mixture.
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    tags_ : array of shape (n_tags,)
        The tags that some training clip has: sorted, or in the order of a matrix's columns.
    features_, skipped_

    Examples
    --------
    >>> clips, kinds = dtcore.datasets.make_clips(3, random_state=0)
    >>> tags = [[kind, "wet"] if kind in ("water", "rain") else [kind] for kind in kinds]
    >>> sorted(dtcore.VideoAnnotator().fit(clips, tags).predict(clips[:1], n_tags=2)[0])
    ['water', 'wet']
    """

    method: Literal["ridge", "sml"] = "ridge"
    features: Transformer | None = None
    n_tag_components: int = 8
    methods: ClassVar[tuple[str, ...]] = ("ridge", "sml")

    def fit(
        self,
        videos: Videos,
        tags: Iterable[Iterable[str]] | ArrayLike,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from tagged clips.

        Parameters
        ----------
        videos
        tags : list of lists of str, or 0/1 matrix of shape (n_videos, n_tags)
            The tags of each video, which may be none. A matrix may be sparse. Its tags are the
            numbers of its columns, or a DataFrame's column names.
        groups

        Returns
        -------
        self
        """
        check_choice(self.method, "method", self.methods)
        batch = self._training_batch(videos)
        vocabulary, targets = encode_tags(tags, batch.n_clips)
        encode_groups(groups, batch.n_clips)  # to check them before the work
        self.calibration_: Sigmoid | Softmax
        if self.method == "sml":
            features, known = self._learn_tag_mixtures(batch, targets)
            scores = features.encode_batch(batch)
            targets = targets[batch.good][:, known]
            tagged = targets.any(axis=1)
            self.calibration_ = Softmax.fit(scores[tagged], targets[tagged])
            self._keep(batch, features, Metric("plain", known.sum()), Identity())
        else:
            features, rows = self._fit_features(batch, targets)
            metric, known = Metric.suiting(rows), _tags_left(targets[batch.good])
            groups = join_copies(encode_groups(groups, batch.n_clips, batch.good), batch, rows)
            with serial_blas:
                points, targets = metric.points(rows), targets[batch.good][:, known]
                head, *held_out = train_ridge_tagger(points, targets, groups)
            self.calibration_ = Sigmoid.fit(*held_out)
            self._keep(batch, features, metric, head)
        self.tags_ = vocabulary[known]
        return self

    def predict(self, videos: Videos, n_tags: int = 3) -> list[list[str]]:
        """Give the likeliest tags of each video, best first.

        Parameters
        ----------
        videos
        n_tags : int, default=3
            The most tags to give each.

        Returns
        -------
        list of lists of str
        """
        check_is_fitted(self)
        n_tags = check_int(n_tags, "n_tags")
        batch, scores = self._scores(videos, len(self.tags_))
        best = self.tags_[np.argsort(-scores, axis=1, kind="stable")[:, :n_tags]]
        return batch.aligned(np.fromiter(best.tolist(), object), None).tolist()

    def predict_proba(self, videos: Videos) -> Array:
        """Give the probability of each tag. For "sml" it is the semantic multinomial.

        Parameters
        ----------
        videos

        Returns
        -------
        array of shape (n_videos, n_tags)
        """
        check_is_fitted(self)
        batch, scores = self._scores(videos, len(self.tags_))
        return batch.aligned(self.calibration_.probabilities(scores), np.nan)

    def locate(self, video: VideoLike) -> Array:
        """Show how much each part of the picture looks like each tag.

        Parameters
        ----------
        video : path, Video, array or iterator of frames
            One clip.

        Returns
        -------
        array of shape (n_tags, H, W)
            The probability that a tag would get if the whole clip looked like that place. Where
            nothing moves, it is 0.
        """
        encoder, source = self.encoder_, self._source(rereadable(video))
        with serial_blas:
            grid, sums, counts, frame_size = encoder.locate(source, self._explain)
            sums, counts = grid.blur(sums, _MAP_BLUR), grid.blur(counts, _MAP_BLUR)
            maps = self.calibration_.probabilities((sums / np.maximum(counts, 1e-300)).T).T
            maps *= np.minimum(4 * counts / counts.max(), 1)
            return np.clip(grid.to_pixels(maps, frame_size), 0, 1)

    def _explain(self, row: Array) -> tuple[Array, Array]:
        assert isinstance(self.head_, Ridge)
        points = self.metric_.points(row[None])
        return self.head_.scores(points)[0], points.T * self.head_.gradient(points[0])

    def _learn_tag_mixtures(self, batch: ClipBatch, targets: Array) -> tuple[TagLikelihoods, Array]:
        """Pools the mixtures of the clips that carry each tag, and reduces them by HEM."""
        n_components = check_int(self.n_tag_components, "n_tag_components")
        config, rng = self._clip_config(batch), as_generator(self.random_state)
        spec, clips = learn_clips(batch, config)
        batch.check(need_one=True)
        known, mixtures = _tags_left(targets[batch.good]), []
        for tagged in targets.T[known]:
            base = Mixture.pool(mixture for i, mixture in clips.items() if tagged[i])
            mixtures.append(self._reduce(base, min(n_components, len(base)), config.patches, rng))
        return TagLikelihoods.of(spec, config.patches, mixtures), known

    def _default_features(self) -> TextureFeatures:
        return TextureFeatures(n_states=5) if self.method == "sml" else TextureFeatures()

    def _facts(self) -> dict[str, Any]:
        return {"method": self.method, "tags": self.tags_.tolist()} | self.encoder_.describe()


def _tags_left(targets: Array) -> Array:
    """Which tags some clip has, once any bad clips are left out."""
    if not targets.any():
        raise ValueError("no video has a tag")
    return targets.sum(axis=0) > 0
