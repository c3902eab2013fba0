"""The tuning constants of denoising, and of finding and filling occlusions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DenoiseSettings:
    """A level is a standard deviation. A pair is a ramp, from no trust to full trust.

    `noise.py` explains the four grounds on which a band is taken for noise.
    """

    # Chunks
    #: The frames that are filtered together, unless they would take more than `chunk_bytes`.
    chunk_frames: int = 96
    least_chunk_frames: int = 24
    chunk_bytes: int = 2**29
    #: The frames in which one chunk fades into the next.
    overlap: int = 4

    # Repeated frames
    #: A repeat changes by less than this share of the variance of the steps around it...
    repeat_change: float = 0.1
    #: ...in this share of the picture.
    repeat_share: float = 0.8
    #: More repeats in a row than this are noticed only if they are exact.
    longest_repeat: int = 5

    # Measuring
    #: The boxes that are sampled in each chunk.
    boxes: int = 384
    #: Boxes with a lower level, over the range of the pixels, or more clipped values are left out.
    least_noise: float = 1e-5
    most_clipped: float = 0.6
    #: The level of the finest ring over that of a coarse one, where the spectrum is flat.
    flat: tuple[float, float] = (0.38, 0.73)
    #: The log of a band's median level over its calmest, beyond chance, where it is even.
    even: tuple[float, float] = (0.39, 0.17)
    #: The level of slower frequencies over that of the fastest, where the band is even.
    steady: tuple[float, float] = (1.35, 1.0)
    #: Blurred noise is this much stronger in the coarsest bands than where it is measured.
    even_gain: float = 1.13
    #: The error of a codec over its flicker, and the level at which flicker is half trusted, over
    #: the range of the pixels.
    faint_gain: float = 3.0
    faint_peak: float = 0.015
    #: The level of the corner over that of a coarse ring, in calm boxes, where noise is white.
    white: tuple[float, float] = (0.6, 0.85)
    #: No frequency has more noise than this many times its median power.
    headroom: float = 2.5
    #: The number of steps in brightness at which the noise is measured.
    brightness_steps: int = 6

    # Filtering
    #: A clipped value lies this many times the noise's level beyond its limit, on average.
    clipped_depth: float = 0.7
    #: Noise of fewer steps between pixel values than this is taken for that of counting.
    least_steps: float = 3.0
    #: A factor on the noise of the mean picture, whose power is known from fewer boxes.
    still_gain: float = 1.2
    #: Pictures with a shorter side are filtered in boxes of half the width.
    small_picture: int = 96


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
