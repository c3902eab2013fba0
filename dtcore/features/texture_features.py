"""The default features of every estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dtcore.features.clip_models import ClipModelConfig
from dtcore.features.codebook import CodebookFeatures
from dtcore.features.descriptors import (
    BLUENESS,
    REDNESS,
    Brightness,
    Contrast,
    Flow,
    Hue,
    HueOfChange,
)
from dtcore.features.quick_start import QuickConfig
from dtcore.features.tables import CodewordTable, JointTable, Table
from dtcore.support.checks import Seed, check_int
from dtcore.video.patches import PatchBudget, PatchExtractor


@dataclass(frozen=True)
class TextureSettings:
    """The constants of the default features. docs/accuracy.md says what each part is worth.

    Attributes
    ----------
    paper_budget
        For the paper's tagger and clustering, which use one scale, and score it exactly.
    em_steps
        For a clip's own mixture, where it is grown by splitting. HEM goes on from there.
    hem_steps
        For each codebook. Further steps do not raise the likelihood of held-out patches.
    n_lags
        For scoring. With two, about 97% of a patch goes to the codewords that exact scores give it.
    mean_color
        A table at the finest scale. Colours differ from scene to scene, so it has a small share,
        and counts only if held-out clips bear it out.
    """

    max_side: int = 160
    contrast_floor: float = 1 / 256
    fine_budget: PatchBudget = PatchBudget(first=192, half_life=8, least=40, motion_power=0.25)
    coarse_budget: PatchBudget = PatchBudget(first=120, half_life=8, least=25, motion_power=0.25)
    paper_budget: PatchBudget = PatchBudget(first=160, half_life=8, least=40, motion_power=0.25)
    em_steps: int = 8
    hem_steps: int = 1
    n_lags: int = 2
    mean_color: JointTable = JointTable(
        (Hue("mean_blueness", BLUENESS, 7, spread=0.6),),
        (Hue("mean_redness", REDNESS, 7, spread=0.6),),
        weight=0.05,
    )


SETTINGS = TextureSettings()


@dataclass(eq=False, repr=False)
class TextureFeatures(CodebookFeatures):
    """The default features of every estimator: histograms of a clip's motion at several scales.

    Each scale has its own codebook, and its patches count by how much they move. They fill two
    tables. One splits each codeword's count by the patch's motion, static detail, brightness and
    the colour of its change. The other counts the combinations of motion, detail, rigid flow and
    that colour. Sizes are relative to the clip's own level, so gain and bit depth do not matter.
    Files are read in colour if they all hold it, unless a `reader` says otherwise.

    A row is the square root of all that, so any scikit-learn model can use it as it is.

    Parameters
    ----------
    n_codewords : int, optional
        For each scale. By default 96, or as many as the clips' components if they are fewer.
    n_states : int, default=7
        States of each texture. 7 is the most that patches of 3x3 pixels take.
    n_video_components : int, default=4
        Textures in each clip's own mixture, at each scale.
    patches : PatchExtractor, optional
        Those of the finest scale. By default they are grey, 8 frames long and scaled to unit
        contrast, from frames of at most 160 pixels.
    weighting, counts : str, default="tf" and "soft"
        As for `BagOfSystems`.
    coarse_sides : sequence of int, default=(48, 20)
        The further scales, as about how many pixels their frames have on the longer side.
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    codebook_ : Mixture
        The codewords of the finest scale.
    skipped_

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> clips, labels = dtcore.datasets.make_clips(2, random_state=0)
    >>> make_pipeline(dtcore.TextureFeatures(), SVC()).fit(clips, labels).score(clips, labels)
    1.0
    """

    n_states: int = 7
    coarse_sides: Sequence[int] = field(default=(48, 20), kw_only=True)

    _square_root = True
    _n_lags = SETTINGS.n_lags
    _hem_steps = SETTINGS.hem_steps

    def default_patches(self) -> PatchExtractor:
        patches = replace(super().default_patches(), step=(4, 1, 1), max_side=SETTINGS.max_side)
        return replace(patches, gray=True, contrast_floor=SETTINGS.contrast_floor)

    def _clip_config(self, seed: Seed, n_components: int | None = None) -> ClipModelConfig:
        config = super()._clip_config(seed, n_components)
        return replace(config, budget=SETTINGS.paper_budget, max_iter=SETTINGS.em_steps)

    def _codebook_configs(self, seed: Seed) -> list[QuickConfig]:
        config = self._clip_config(seed)
        configs = [replace(QuickConfig(**vars(config)), budget=SETTINGS.fine_budget)]
        for side in self.coarse_sides:
            step, side = (config.patches.step[0], 1, 1), check_int(side, "each of coarse_sides")
            patches = replace(config.patches, step=step, max_side=side)
            configs.append(replace(configs[0], patches=patches, budget=SETTINGS.coarse_budget))
        return configs

    def _tables(self, n_codewords: int, color: bool, is_finest: bool) -> tuple[Table, ...]:
        sizes = Contrast("motion"), Contrast("detail")
        hues = (HueOfChange("blueness", BLUENESS), HueOfChange("redness", REDNESS)) if color else ()
        by_codeword = CodewordTable((*sizes, Brightness(), *hues), np.ones(n_codewords))
        tables: tuple[Table, ...] = by_codeword, JointTable(sizes, (Flow(), *hues))
        return (*tables, SETTINGS.mean_color) if color and is_finest else tables
