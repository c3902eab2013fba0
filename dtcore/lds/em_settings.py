"""The tuning constants of the solver that EM and HEM share. docs/maths.md describes each device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EMSettings:
    """Constants of the search. They change its speed and its path, but not its objective."""

    #: About how many frames the principal components of EM's start are computed from.
    start_frames: int = 2500
    #: The largest fraction of its last change by which a step is extrapolated.
    max_momentum: float = 0.8
    #: Items for each component in the sample that a mixture is grown on; twice that to refine it.
    items_per_component: int = 100
    #: EM iterations that each trial split gets.
    split_trial_steps: int = 4
    #: A split is kept if it gains this fraction of what the best split gains.
    min_split_gain: float = 0.25
    #: The same fraction while over-splitting. It is lower, since pruning removes the mistakes.
    min_oversplit_gain: float = 0.1
    #: Mixtures of at least this many components are over-split, refined and then pruned.
    oversplit_from: int = 5
    #: The most iterations that refine an over-split mixture.
    refining_steps: int = 20
    #: Mixtures of at least this many components take partial passes between the full ones.
    partial_passes_from: int = 12
    #: The most partial passes between two full ones.
    max_partial_passes: int = 6
    #: The best components that a partial pass scores an item under.
    n_candidates: int = 3
    #: A candidate is dropped if it is this many nats per value below the item's best.
    candidate_gap: float = 0.1
    #: How many times in one fit empty components are replaced by splits.
    max_restarts: int = 3


EM_SETTINGS = EMSettings()
