"""The HEM paper's features."""

from dataclasses import dataclass, replace

import numpy as np

from dtcore.features.clip_models import ClipModelConfig
from dtcore.features.codebook import CodebookFeatures
from dtcore.features.descriptors import Count
from dtcore.features.tables import CodewordTable, Table
from dtcore.support.checks import Seed
from dtcore.video.patches import PatchBudget


@dataclass(eq=False, repr=False)
class BagOfSystems(CodebookFeatures):
    """The HEM paper's plain histogram of a clip, with one column for each codeword.

    Parameters
    ----------
    n_codewords : int, optional
        By default 96, or as many as the clips' components if they are fewer.
    n_states : int, default=10
        States of each texture.
    n_video_components : int, default=4
        Textures in each clip's own mixture.
    patches : PatchExtractor, optional
        By default 8-frame, contrast-normalised patches whose side suits `n_states`, from frames of
        at most 96 pixels.
    weighting : {"tf", "tfidf"}, default="tf"
        "tfidf" gives less weight to codewords that occur in many clips. Either way a row sums to 1.
    counts : {"soft", "hard"}, default="soft"
        "soft" shares a patch among the codewords by likelihood. "hard", as in the paper, gives it
        to the likeliest.
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    codebook_ : Mixture
        The codewords.
    skipped_

    Examples
    --------
    >>> clips, _ = dtcore.datasets.make_clips(2, random_state=0)
    >>> dtcore.BagOfSystems(16).fit_transform(clips).shape
    (8, 16)
    """

    _square_root = False

    def _clip_config(self, seed: Seed, n_components: int | None = None) -> ClipModelConfig:
        config = super()._clip_config(seed, n_components)
        stride = config.patches.step[0]  # 12,000 / t patches at frame t, and at least 24
        return replace(config, budget=PatchBudget(12_000 * stride, 1 / stride, 24 * stride))

    def _tables(self, n_codewords: int, color: bool, is_finest: bool) -> tuple[Table, ...]:
        return (CodewordTable((Count(),), np.ones(n_codewords)),)
