"""The tuning constants of denoising and of occlusion detection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DenoiseSettings:
    """The constants of the Wiener filter, and of the estimate of the noise level."""

    #: The fraction of a code's variance that is taken from its whole neighbourhood. The rest comes
    #: from the adjacent boxes.
    pooled_fraction: float = 0.3
    #: The most neighbourhoods that the noise level is estimated from.
    noise_blocks: int = 48
    #: The quantile of their estimates that is used. It is low, since texture only adds variance.
    noise_quantile: float = 0.3
    #: For white noise, the variance along the quietest axes is at least this fraction of that along
    #: the next ones. A lower ratio points to fine texture, and shrinks the estimate.
    min_flatness: float = 0.9


@dataclass(frozen=True)
class OcclusionSettings:
    """The constants of occlusion detection. `occlusion_detection` defines residual and leakage."""

    #: The frames needed to learn how much each pixel usually changes.
    min_frames: int = 8
    #: Each pair is a multiple of a pixel's usual residual, above which candidates are drawn, and a
    #: factor on the leakage that those candidates are allowed.
    thresholds: tuple[tuple[float, float], ...] = ((1, 0.6), (1.7, 1), (3, 1))
    #: The most leakage for an occluder that stays one or two frames.
    max_brief_leakage: float = 0.22
    #: The most leakage for one that stays longer.
    max_lasting_leakage: float = 0.5
    #: A further factor on the allowed leakage, where most candidates belong to the scene.
    busy_scene_factor: float = 1 / 3
    #: The fraction of an occluder's median residual at which its outline is drawn.
    outline_fraction: float = 0.3


DENOISE_SETTINGS = DenoiseSettings()
OCCLUSION_SETTINGS = OcclusionSettings()
