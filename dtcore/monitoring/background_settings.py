"""The tuning constants of background subtraction."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BackgroundSettings:
    """Pixel values are in units of the scene's contrast, and lengths in pixels after shrinking.

    Surprise is in nats. A look is a pixel's brightness, its two colours and its detail.
    """

    # Looks
    #: The contrast is taken to be at least this share of the mean brightness.
    least_contrast: float = 0.03
    #: The least standard deviation of a component, in brightness, colour and detail.
    brightness_noise: float = 0.08
    color_noise: float = 0.03
    detail_noise: float = 0.1
    #: Codecs smear colour over edges, so this share of its local range counts as noise too.
    color_bleed: float = 0.45

    # Each pixel's mixture
    #: A look further than this squared Mahalanobis distance from every component starts a new one.
    match: float = 10.0
    #: The standard deviation of a new component, as a share of the whole scene's.
    first_spread: float = 0.1
    #: The least rate at which a mean follows its looks, and so a local change of light.
    drift: float = 0.02
    #: The weight that a component needs to count in full, at a calm pixel and at a restless one.
    #: It is high where the picture is calm, or passing traffic would become background.
    calm_weight: float = 0.4
    restless_weight: float = 0.02
    #: The surprise added for each factor of e by which a weight falls short.
    penalty: float = 4.0
    #: A pixel is astir while its brightness is this far from the usual.
    stir: float = 0.06
    #: It is calm if astir for less than the first share of the time, and restless above the second.
    calm_share: float = 0.7
    restless_share: float = 0.85
    #: The pixels within this distance must be restless too, which those under a walker are not.
    restless_reach: int = 3

    # Strays: looks that surprised a restless pixel, and were background
    #: The side of the cells in which they are counted.
    cell: int = 20
    #: The bins of brightness, colour and detail; see csrc/background/strays.hpp.
    shade: float = 0.5
    tint: float = 0.12
    smooth: float = 0.36
    rough: float = 0.68
    #: A look is half excused once this share of the pixels nearby have been such strays.
    familiar: float = 4e-05
    #: Strays fade this many times faster than the rest, so objects learned at first are forgotten.
    stray_haste: float = 4.0
    #: The surprise taken from a pixel of an outline when its look is wholly excused.
    excuse: float = 3.0

    # Regions
    #: A pixel of less surprise speaks for background.
    neutral: float = 1.0
    #: No pixel speaks louder than this for background, nor for foreground when outlines are drawn.
    vote: float = 5.0
    #: Nor louder than this when a region is judged.
    loudest: float = 12.0
    #: The standard deviations of the Gaussians that pool votes for outlines, and for judging.
    outline_blur: float = 1.2
    judging_blur: float = 1.6
    #: A region reaches no further than this from where it is certain.
    reach: int = 8
    #: Holes below this share of the picture are filled.
    hole: float = 0.004
    #: Within `rim` of an outline, a pixel must differ from the background by `rim_share` of what
    #: the region does within `rim_reach`.
    rim: int = 2
    rim_share: float = 0.72
    rim_reach: int = 4
    #: In that difference, a square of colour counts this many times one of brightness.
    rim_color: float = 6.0
    #: The share of its surroundings that must be foreground for a pixel to be so in the end,
    #: and the standard deviation of the Gaussian that defines them.
    majority: float = 0.65
    final_blur: float = 1.1

    # Learning
    #: The frames that are learned before any is judged.
    warm_up: int = 5
    #: Foreground is not learned, nor what lies within this distance of it...
    margin: int = 1
    #: ...until it has covered a pixel for this share of the time.
    patience: float = 0.35
    #: A region is a ghost if the step across its outline, between pixels `ghost_reach` to either
    #: side, is below this share of the step in the background. It is then learned at `ghost_rate`.
    ghost_step: float = 0.5
    ghost_reach: int = 2
    ghost_rate: float = 0.05
    #: The light has changed if three quarters of the picture differ, one way, by this ratio.
    light_change: float = 1.01
    #: Learning starts again once this share of the picture is foreground for `warm_up` frames.
    new_scene: float = 0.7
