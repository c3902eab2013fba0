"""Tagging videos, from tags that say what a clip shows but not where."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch
from dtcore.features.clip_models import learn_clips
from dtcore.features.likelihoods import TagLikelihoods
from dtcore.features.texture_features import TextureFeatures
from dtcore.lds.mixture import Mixture
from dtcore.recognition.base import FeatureEstimator, Features, desaturation_of
from dtcore.recognition.copies import join_copies
from dtcore.recognition.folds import encode_groups, encode_tags
from dtcore.recognition.heads.calibration import Sigmoid, Softmax
from dtcore.recognition.heads.color import ByColor, train_by_color
from dtcore.recognition.heads.head import Identity
from dtcore.recognition.heads.ridge import Ridge, train_ridge_tagger
from dtcore.recognition.heads.thresholds import learn_thresholds
from dtcore.recognition.metric import Metric
from dtcore.support.checks import Array, as_generator, check_choice, check_int
from dtcore.support.resources import serial_blas
from dtcore.video.source import VideoLike, Videos, rereadable


@dataclass(eq=False, repr=False)
class VideoAnnotator(FeatureEstimator):
    """Gives each video several tags, and shows where in the picture each applies.

    Parameters
    ----------
    method : {"ridge", "sml"}, default="ridge"
        "ridge" regresses each tag on the features. "sml" is the HEM paper's supervised multiclass
        labelling, with a mixture for each tag. It takes from `features` only how each clip is
        learned, and by default gives each 8 textures of 4 states, with which it ranks tags best.
    features
    n_tag_components : int, default=8
        For "sml", the textures in each tag's mixture.
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    tags_ : array of shape (n_tags,)
        The tags: sorted, or in the order of a matrix's columns.
    thresholds_ : array of shape (n_tags,) or None
        The probability at which `watch` reports each tag. A model of format 1 has None.
    features_, skipped_

    Examples
    --------
    >>> clips, kinds = dtcore.datasets.make_clips(3, random_state=0)
    >>> tags = [[kind, "wet"] if kind in ("water", "rain") else [kind] for kind in kinds]
    >>> sorted(dtcore.VideoAnnotator().fit(clips, tags).predict(clips[:1], n_tags=2)[0])
    ['water', 'wet']
    """

    method: Literal["ridge", "sml"] = "ridge"
    features: Features = None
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
            features = self._learn_tag_mixtures(batch, targets)
            scores = features.encode_batch(batch)
            targets = targets[batch.good]
            in_use = np.ix_(targets.any(axis=1), targets.any(axis=0))
            self.calibration_ = Softmax.fit(scores[in_use], targets[in_use])
            held_out = [scores, targets]  # as near as this method comes
            self._keep(batch, features, Metric.plain(len(vocabulary)), Identity())
        else:
            features, metric, points = self._fit_features(batch, targets)
            groups = join_copies(encode_groups(groups, batch.n_clips, batch.good), batch, points)
            with serial_blas:
                train = partial(
                    train_ridge_tagger,
                    blocks=metric.blocks,
                    targets=targets[batch.good],
                    groups=groups,
                )
                head, *held_out = train_by_color(
                    train, points, targets[batch.good], desaturation_of(features, metric)
                )
            self.calibration_ = Sigmoid.fit(*held_out)
            self._keep(batch, features, metric, head)
        self.tags_ = vocabulary
        self.thresholds_: Array | None = learn_thresholds(self.calibration_, *held_out)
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
            maps, coverage = encoder.locate(source, self._explain)
        # A row at a time and in place, since the maps of many tags are large.
        for row, moving in zip(maps.swapaxes(0, 1), np.minimum(4 * coverage, 1), strict=True):
            row[:] = self.calibration_.probabilities(row.T).T * moving
        return maps

    def _explain(self, row: Array) -> tuple[Array, Array]:
        points = self.metric_.points(row[None])
        head = self.head_.head_for(points[0]) if isinstance(self.head_, ByColor) else self.head_
        assert isinstance(head, Ridge)
        return self.head_.scores(points)[0], points.T * head.gradient(points[0])

    def _learn_tag_mixtures(self, batch: ClipBatch, targets: Array) -> TagLikelihoods:
        """Pools the mixtures of the clips that carry each tag, and reduces them by HEM."""
        n_components = check_int(self.n_tag_components, "n_tag_components")
        config, rng = self._clip_config(batch), as_generator(self.random_state)
        spec, (clips,) = learn_clips(batch, [config])
        batch.check(need_one=True)
        mixtures: list[Mixture | None] = []
        for tagged in targets.T:
            if own := [mixture for i, mixture in clips.items() if tagged[i]]:
                base = Mixture.pool(own)
                # From k-means++, so few components now and then miss the tag's own texture.
                count = min(n_components, len(base))
                mixtures.append(self._reduce(base, count, config.patches, rng, init="split"))
            else:
                mixtures.append(None)
        return TagLikelihoods.of(spec, config.scale, mixtures)

    def _default_features(self) -> TextureFeatures:
        if self.method == "sml":
            return TextureFeatures(n_states=4, n_video_components=8)
        return TextureFeatures()

    def _facts(self) -> dict[str, Any]:
        return {"method": self.method, "tags": self.tags_.tolist()} | self.encoder_.describe()
