"""The tuning constants of watching."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WatchSettings:
    """Times are in seconds.

    Attributes
    ----------
    step, n_steps
        A tagger or a classifier answers about this often, on this many of the latest steps.
    grid
        The picture is cut into this many cells a side. A tagger scores every two by two of them.
    least_motion
        A region that moves less than this share of the average region is not scored. The
        features make much of faint changes, and there they are mostly noise.
    standing_out, region_penalty
        A region's ridge score gains this share of its lead over the whole picture's, and loses
        this much. A look-alike tends to fill its scene, whereas a small thing stands out from it.
    whole_bonus
        Added to the whole picture's ridge score. That is not the best of many, so it needs less of
        the threshold's margin.
    hold
        The default of `watch`. It is just under a step, so that two answers in a row are needed.
    release
        An open event goes on while its score is above this share of the threshold.
    quiet_classes, negations
        A classifier reports no class with one of these names, nor one of these prefixes followed
        by another class's name. Case, spaces and punctuation do not count.
    """

    step: float = 0.5
    n_steps: int = 2
    grid: int = 10
    least_motion: float = 0.6
    standing_out: float = 0.2
    region_penalty: float = 0.08
    whole_bonus: float = 0.17
    hold: float = 0.4
    release: float = 0.9
    quiet_classes: tuple[str, ...] = (
        "background", "empty", "negative", "none", "normal", "nothing", "other",
    )  # fmt: skip
    negations: tuple[str, ...] = ("no", "non", "not")


SETTINGS = WatchSettings()
