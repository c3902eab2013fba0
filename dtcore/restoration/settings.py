"""The tuning constants of denoising and of occlusion detection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DenoiseSettings:
    """The constants of the Wiener filter, and of the estimate of the noise level.

    Attributes
    ----------
    pooled_fraction : float
        The fraction of a code's variance that is taken from its whole neighbourhood. The rest comes
        from the adjacent boxes.
    noise_blocks : int
        The most neighbourhoods that the noise level is estimated from.
    noise_quantile : float
        The quantile of their estimates that is used. It is low, since texture only adds variance.
    min_flatness : float
        For white noise, the variance along the quietest axes is at least this fraction of that
        along the next ones. A lower ratio points to fine texture, and shrinks the estimate.
    """

    pooled_fraction: float = 0.3
    noise_blocks: int = 48
    noise_quantile: float = 0.3
    min_flatness: float = 0.9


@dataclass(frozen=True)
class OcclusionSettings:
    """The constants of occlusion detection. `occlusion_detection` defines residual and leakage.

    Attributes
    ----------
    min_frames : int
        The frames needed to learn how much each pixel usually changes.
    thresholds : tuple
        Each pair is a multiple of a pixel's usual residual, above which candidates are drawn, and a
        factor on the leakage that those candidates are allowed.
    max_brief_leakage : float
        The most leakage for an occluder that stays one or two frames.
    max_lasting_leakage : float
        The most leakage for one that stays longer.
    busy_scene_factor : float
        A further factor on the allowed leakage, where most candidates belong to the scene.
    outline_fraction : float
        The fraction of an occluder's median residual at which its outline is drawn.
    """

    min_frames: int = 8
    thresholds: tuple[tuple[float, float], ...] = ((1, 0.6), (1.7, 1), (3, 1))
    max_brief_leakage: float = 0.22
    max_lasting_leakage: float = 0.5
    busy_scene_factor: float = 1 / 3
    outline_fraction: float = 0.3


DENOISE_SETTINGS = DenoiseSettings()
OCCLUSION_SETTINGS = OcclusionSettings()
