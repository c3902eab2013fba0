"""What `BagOfSystems` and `TextureFeatures` share: learning codebooks, and counting with them."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch, RunOptions
from dtcore.features.clip_models import ClipModelConfig, learn_clips
from dtcore.features.estimator import VideoEstimator
from dtcore.features.histograms import HistogramEncoder, ScaleTables
from dtcore.features.lags import suits_lags
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer
from dtcore.features.store import reading_once
from dtcore.features.tables import Table
from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array, Seed, check_choice, check_int
from dtcore.video.patches import PatchExtractor
from dtcore.video.source import Videos

_MOST_CODEWORDS = 96  # by default


@dataclass(eq=False, repr=False)
class CodebookFeatures(TransformerMixin, VideoEstimator):
    """Learns a mixture for each clip, reduces them all to a codebook by HEM, and counts patches."""

    n_codewords: int | None = None
    n_states: int = 10
    n_video_components: int = 4
    patches: PatchExtractor | None = None
    weighting: Literal["tf", "tfidf"] = "tf"
    counts: Literal["soft", "hard"] = "soft"
    cache: str | os.PathLike[str] | None = field(default=None, kw_only=True)

    _square_root: ClassVar[bool]
    _n_lags: ClassVar[int | None] = None
    _hem_steps: ClassVar[int] = 5  # further ones still raise the likelihood, but not the accuracy

    def fit(self, videos: Videos, y: object = None) -> Self:
        """Learn the codebook.

        Parameters
        ----------
        videos
        y : ignored
            A codebook needs no labels.

        Returns
        -------
        self
        """
        self._fit_batch(self._training_batch(videos), encode=False)
        return self

    def fit_transform(self, videos: Videos, y: object = None) -> Array:
        """Learn the codebook, and give the features of the same clips.

        Parameters
        ----------
        videos
        y : ignored
            A codebook needs no labels.

        Returns
        -------
        array of shape (n_videos, n_features)
        """
        batch = self._training_batch(videos)
        return batch.aligned(self._fit_batch(batch), np.nan)

    def transform(self, videos: Videos) -> Array:
        """Give the features of each clip.

        Parameters
        ----------
        videos

        Returns
        -------
        array of shape (n_videos, n_features)
        """
        check_is_fitted(self)
        n_features, batch = sum(self.encoder_.block_widths), self._batch(videos)
        return batch.aligned(self.encoder_.encode_batch(batch).reshape(-1, n_features), np.nan)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : ignored
            Videos have no columns.

        Returns
        -------
        array of str, of shape (n_features,)
        """
        check_is_fitted(self)
        return np.array(self.encoder_.column_names(), dtype=object)

    @property
    def codebook_(self) -> Mixture:
        """The codewords, of the finest scale if there are several."""
        return self.encoder_.scorers[0].textures

    def _fitted_spec(self) -> ReadSpec:
        return self.encoder_.spec

    def _facts(self) -> dict[str, Any]:
        return self.encoder_.describe()

    def default_patches(self) -> PatchExtractor:
        """Give the patches that `patches=None` stands for, which suit `n_states`."""
        # A patch needs a few more pixels than there are states.
        side = max(3, int(np.ceil(np.sqrt(1.25 * check_int(self.n_states, "n_states")))))
        return PatchExtractor((8, side, side), (4, 3, 3), normalize="contrast", max_side=96)

    def _clip_config(self, seed: Seed, n_components: int | None = None) -> ClipModelConfig:
        """How each clip is learned for the paper's methods."""
        n_states = check_int(self.n_states, "n_states")
        n_components = n_components or check_int(self.n_video_components, "n_video_components")
        if not isinstance(self.patches, PatchExtractor | None):
            raise ValueError(f"patches must be a PatchExtractor or None, not {self.patches!r}")
        return ClipModelConfig.of(
            self.patches or self.default_patches(), n_components, n_states, seed
        )

    def _codebook_configs(self, seed: Seed) -> Sequence[ClipModelConfig]:
        """How each clip is learned for the codebook of each scale, finest first."""
        return [self._clip_config(seed)]

    def _tables(self, n_codewords: int, color: bool, is_finest: bool) -> tuple[Table, ...]:
        raise NotImplementedError

    def _fit_batch(self, batch: ClipBatch, *, encode: bool = True) -> Array:
        """Fits under the batch's options. Gives the good clips' rows, if they are wanted."""
        with reading_once() if encode or self.weighting == "tfidf" else nullcontext():
            return self._learn_and_count(batch, encode)

    def _learn_and_count(self, batch: ClipBatch, encode: bool) -> Array:
        check_choice(self.weighting, "weighting", ("tf", "tfidf"))
        check_choice(self.counts, "counts", ("soft", "hard"))
        configs = self._codebook_configs(batch.options.random_state)
        self._codebook_size(batch.n_clips * configs[0].n_components)  # to refuse it before the work
        spec, mixtures = learn_clips(batch, configs)
        batch.check(need_one=True)
        n_codewords = self._codebook_size(sum(map(len, mixtures[0].values())))
        scales: list[ScaleTables] = []
        for config, each in zip(configs, mixtures, strict=True):
            if each:  # or else no clip moves at this scale
                scorer = self._fit_scorer(
                    config, Mixture.pool(each.values()), n_codewords, batch.options
                )
                tables = self._tables(len(scorer.textures), spec.color, is_finest=not scales)
                scales.append(ScaleTables(scorer, tables))
        encoder, counts = HistogramEncoder(spec, tuple(scales), self._square_root), []
        if encode or self.weighting == "tfidf":
            counts = list(batch.map(encoder.counts, "Scoring clips").values())
            batch.check(need_one=True)
        self.encoder_ = (
            encoder.with_idf_of(np.array(counts)) if self.weighting == "tfidf" else encoder
        )
        self._note_skipped(batch)
        return np.array([self.encoder_.row(each) for each in counts])

    def _fit_scorer(
        self, config: ClipModelConfig, base: Mixture, size: int, options: RunOptions
    ) -> PatchScorer:
        codebook = reduce_mixture(
            base,
            min(size, len(base)),
            n_frames=config.patches.size[0],
            max_iter=self._hem_steps,
            n_jobs=options.n_jobs,
            random_state=options.random_state,
            progress=options.progress,
        ).mixture
        inverse_temperature = 1.0 if self.counts == "soft" else np.inf
        n_lags = self._n_lags if suits_lags(config.patches, codebook.stack) else None
        return PatchScorer(
            config.patches, codebook, config.budget, inverse_temperature, False, n_lags
        )

    def _codebook_size(self, n_components: int) -> int:
        if self.n_codewords is None:
            return min(_MOST_CODEWORDS, n_components)
        if check_int(self.n_codewords, "n_codewords") > n_components:
            raise ValueError(
                f"cannot make {self.n_codewords} codewords from the {n_components} components of "
                "the clips; use fewer codewords, or more components for each clip"
            )
        return self.n_codewords
