"""The tuning constants of the solver that EM and HEM share. docs/maths.md describes each device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EMSettings:
    """Constants of the search. They change its speed and its path, but not its objective.

    Attributes
    ----------
    start_frames : int
        About how many frames the principal components of EM's start are computed from.
    max_momentum : float
        The largest fraction of its last change by which a step is extrapolated.
    items_per_component : int
        Items for each component in the sample that a mixture is grown on; twice that to refine it.
    split_trial_steps : int
        EM iterations that each trial split gets.
    min_split_gain : float
        A split is kept if it gains this fraction of what the best split gains.
    min_oversplit_gain : float
        The same fraction while over-splitting. It is lower, since pruning removes the mistakes.
    oversplit_from : int
        Mixtures of at least this many components are over-split, refined and then pruned.
    refining_steps : int
        The most iterations that refine an over-split mixture.
    partial_passes_from : int
        Mixtures of at least this many components take partial passes between the full ones.
    max_partial_passes : int
        The most partial passes between two full ones.
    n_candidates : int
        The best components that a partial pass scores an item under.
    candidate_gap : float
        A candidate is dropped if it is this many nats per value below the item's best.
    max_restarts : int
        How many times in one fit empty components are replaced by splits.
    """

    start_frames: int = 2500
    max_momentum: float = 0.8
    items_per_component: int = 100
    split_trial_steps: int = 4
    min_split_gain: float = 0.25
    min_oversplit_gain: float = 0.1
    oversplit_from: int = 5
    refining_steps: int = 20
    partial_passes_from: int = 12
    max_partial_passes: int = 6
    n_candidates: int = 3
    candidate_gap: float = 0.1
    max_restarts: int = 3


EM_SETTINGS = EMSettings()
