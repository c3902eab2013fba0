"""What the estimators that take `features` share: fitting those, and applying them to new clips."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch, RunOptions
from dtcore.features.clip_models import ClipModelConfig
from dtcore.features.codebook import CodebookFeatures
from dtcore.features.combined import CombinedEncoder, rows_in_common
from dtcore.features.encoder import Blocks, Encoder
from dtcore.features.estimator import VideoEstimator
from dtcore.features.external import ExternalEncoder, Transformer
from dtcore.features.reading import ReadSpec
from dtcore.features.texture_features import TextureFeatures
from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.recognition.heads.color import Desaturation
from dtcore.recognition.heads.head import Head
from dtcore.recognition.metric import Metric
from dtcore.support.checks import Array
from dtcore.support.resources import serial_blas
from dtcore.video.patches import PatchExtractor
from dtcore.video.source import Videos

Features: TypeAlias = Transformer | Sequence[Transformer] | None


@dataclass(eq=False, repr=False)
class FeatureEstimator(VideoEstimator):
    """Once fitted, `features_` give each clip a row, `metric_` a point, and `head_` its scores.

    Subclasses declare `features` as a parameter, in the position that suits them.
    An option that is set here, such as `cache`, comes before the same option of the features.
    """

    cache: str | os.PathLike[str] | None = field(default=None, kw_only=True)

    def set_params(self, **params: object) -> Self:
        """Set parameters, as in scikit-learn.

        Parameters
        ----------
        **params
            New values by name. One such as `features__n_codewords` also reaches the default
            features, which then become explicit.

        Returns
        -------
        self
        """
        nested = {name: params.pop(name) for name in list(params) if name.startswith("features__")}
        super().set_params(**params)
        if nested and self.features is None:
            self.features: Features = self._default_features()
        return super().set_params(**nested)

    @property
    def encoder_(self) -> Encoder:
        """The fitted features, in the one form that predictions use."""
        check_is_fitted(self)
        return _encoder_of(self.features_)

    def _default_features(self) -> TextureFeatures:
        return TextureFeatures()

    def _given_features(self) -> list[Any]:
        given = self._default_features() if self.features is None else self.features
        return list(given) if isinstance(given, list | tuple) else [given]

    def _options(self) -> RunOptions:
        options = super()._options()
        for given in map(_unfrozen, self._given_features()):
            if isinstance(given, VideoEstimator):
                options = options.over(given._options())
        return options

    def _fit_features(
        self, batch: ClipBatch, y: Array | None = None, need_histograms: bool = False
    ) -> tuple[Any, Metric, Array]:
        """Fitted features, a metric that suits them, and the points of the good clips."""
        given, fitted = self._given_features(), []
        if not (given and all(hasattr(t, "fit") and hasattr(t, "transform") for t in given)):
            raise ValueError(
                f"features must be a transformer of videos or a list of them, not {self.features!r}"
            )

        def fit_next(template: Any) -> Array:
            transformer, rows = _fit_transformer(template, batch, y)
            fitted.append(transformer)
            batch.check(need_one=True)
            return rows

        rows = rows_in_common(batch, map(fit_next, given))
        layouts = [_encoder_of(each).layout for each in fitted]
        blocks = [own or Blocks(r.shape[1:], (1,)) for own, r in zip(layouts, rows, strict=True)]
        metric = Metric.suiting(rows, blocks, need_histograms=need_histograms)
        features = fitted if isinstance(self.features, list | tuple) else fitted[0]
        return features, metric, metric.points(np.hstack(rows))

    def _clip_config(self, batch: ClipBatch, n_components: int | None = None) -> ClipModelConfig:
        """For the paper's methods, which take from `features` only how each clip is learned."""
        given, *others = map(_unfrozen, self._given_features())
        if others or not isinstance(given, CodebookFeatures):
            raise ValueError(
                f"this method needs TextureFeatures or BagOfSystems, not {self.features!r}"
            )
        return given._clip_config(batch.options.random_state, n_components)

    def _reduce(
        self,
        base: Mixture,
        count: int,
        patches: PatchExtractor,
        rng: np.random.Generator,
        **options: Any,
    ) -> Mixture:
        """HEM, for textures that were learned from these patches."""
        options |= {"n_jobs": self.n_jobs, "random_state": rng, "progress": False}
        return reduce_mixture(base, count, n_frames=patches.size[0], **options).mixture

    def _keep(self, batch: ClipBatch, features: Any, metric: Metric, head: Head) -> None:
        self.features_, self.metric_, self.head_ = features, metric, head
        self._note_skipped(batch)

    def _points(self, videos: Videos) -> tuple[ClipBatch, Array]:
        """The batch, and a point for each of its good clips."""
        encoder, batch = (
            self.encoder_,
            self._batch(videos, several_passes=isinstance(self.features_, list)),
        )
        rows = encoder.encode_batch(batch)
        return batch, self.metric_.points(
            rows if len(rows) else np.empty((0, self.metric_.n_features))
        )

    def _scores(self, videos: Videos, n_outputs: int) -> tuple[ClipBatch, Array]:
        """The batch, and the head's scores for each of its good clips."""
        batch, points = self._points(videos)
        with serial_blas:
            return batch, self.head_.scores(points) if len(points) else np.empty((0, n_outputs))

    def _fitted_spec(self) -> ReadSpec:
        return self.encoder_.spec


def desaturation_of(features: Any, metric: Metric) -> Desaturation | None:
    """How to take the colour out of the points of some fitted features, if they show any."""
    targets, start = np.arange(metric.n_features), 0
    for each, part in zip(
        features if isinstance(features, list) else [features], metric.parts, strict=True
    ):
        if (columns := _encoder_of(each).columns_if_grey()) is not None:
            targets[start : start + len(columns)] = start + columns
        start += sum(part.widths)
    return Desaturation(targets) if np.any(targets != np.arange(len(targets))) else None


def _unfrozen(transformer: Any) -> Any:
    return transformer.estimator if isinstance(transformer, FrozenEstimator) else transformer


def _fit_transformer(template: Any, batch: ClipBatch, y: Array | None) -> tuple[Any, Array]:
    """A fitted copy of one transformer, and the rows of the good clips."""
    if isinstance(template, FrozenEstimator):
        check_is_fitted(template.estimator)
        fitted = copy(template.estimator)  # so that refitting the original leaves this as it is
        return fitted, _encoder_of(fitted).encode_batch(batch)
    if isinstance(template, CodebookFeatures):
        return (fitted := clone(template)), fitted._fit_batch(batch)
    return ExternalEncoder.fit(template, batch, y)


def _encoder_of(features: Any) -> Encoder:
    if isinstance(features, list):
        return CombinedEncoder(list(map(_encoder_of, features)))
    if isinstance(features, CodebookFeatures):
        return features.encoder_
    return features if isinstance(features, Encoder) else ExternalEncoder(features)
