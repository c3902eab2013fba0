"""Following regions from frame to frame, and telling occluders from the scene's own surprises.

A background model marks a high flame, a breaking wave or a lamp that lights up, as well as a boat.
Over its whole life, an occluder does one of two things that they do not:

- It *passes*: it lasts, goes further than its own width, and leaves its surroundings as they were.
- It *appears at once* with a hard outline, and not again and again in one place.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from dtcore.restoration.lamps import is_blinking
from dtcore.restoration.settings import OcclusionSettings
from dtcore.restoration.sightings import Sighting
from dtcore.support.checks import Array


@dataclass(eq=False)
class Track:
    """Regions that touch from each frame to the next, with the numbers of their frames."""

    sightings: list[tuple[int, Sighting]] = field(default_factory=list)
    has_passed: bool = False  # an earlier part of it was found to be an occluder

    def mean(self, measure: str) -> float:
        """The mean of a field of the sightings, by their area."""
        values, areas = zip(
            *((getattr(s, measure), s.area) for _, s in self.sightings), strict=True
        )
        return float(np.average(values, weights=areas))

    def totals(self, values: Iterable[float]) -> Array:
        """The sum in each frame of a value for each sighting."""
        times = np.array([t for t, _ in self.sightings])
        return np.bincount(times - times.min(), np.fromiter(values, float))

    def passes(self, settings: OcclusionSettings) -> bool:
        seen = [sighting for _, sighting in self.sightings]
        areas = self.totals(s.area for s in seen)
        if len(areas) < settings.least_frames:
            return False
        centres = [self.totals(s.area * s.centre[axis] for s in seen) / areas for axis in (0, 1)]
        # The tip of a flame wavers, so travel is measured between a few stages of the track.
        n = settings.least_frames
        stages = [stage.mean(1) for stage in np.array_split(np.array(centres), n, axis=1)]
        widths = np.hypot(*np.ptp(stages, axis=0)) * n / (n - 1) / np.sqrt(areas.mean())
        enters = any(s.at_edge for s in seen)
        # Waves and flames soon die, so the longer it lasts, the less else is asked of it.
        age = len(areas) / settings.sure_frames
        contrast, youth, ease = self.mean("contrast"), min(age, 1), np.sqrt(age)
        return (
            widths * youth**0.75 > (settings.travel_from_edge if enters else settings.travel)
            and contrast * ease > settings.least_contrast * self.mean("usual_contrast")
            and self.mean("jump") * ease > settings.least_jump * self.mean("usual_jump")
            and self.mean("unrest") < settings.most_unrest * self.mean("jump")
            and self.mean("halo") < settings.most_halo * youth * contrast
        )

    def is_sudden(self, settings: OcclusionSettings) -> bool:
        areas, contrast = self.totals(s.area for _, s in self.sightings), self.mean("contrast")
        softness = max(self.mean("rim"), 0) + settings.rim_doubt * self.mean("usual_jump")
        most_rim = settings.most_rim * (1 if len(areas) > 2 else settings.brief_doubt)
        return (
            contrast > settings.least_contrast * self.mean("usual_contrast")
            and min(areas[0], areas[-1]) > settings.sudden_share * areas.max()
            and self.mean("jump") > settings.sudden_share * contrast
            and softness < most_rim * self.mean("jump")
            and self.mean("halo") < settings.most_halo * contrast
        )


def occluders(
    frames: Iterable[list[Sighting]], size: tuple[int, ...], settings: OcclusionSettings
) -> Iterator[Track]:
    """The tracks of occluders, in no order. No more than a bounded number of frames are held."""
    sudden: list[Track] = []
    for track in _follow(frames, size, settings):
        if track.has_passed:
            least = settings.bystander * track.mean("contrast")
            yield Track([each for each in track.sightings if each[1].contrast > least], True)
        elif track.is_sudden(settings):
            sudden.append(track)
            if len(sudden) == 2 * settings.remembered:
                older = sudden[: settings.remembered]
                yield from (track for track in _not_blinking(sudden) if track in older)
                del sudden[: settings.remembered]
    yield from _not_blinking(sudden)


def _follow(
    frames: Iterable[list[Sighting]], size: tuple[int, ...], settings: OcclusionSettings
) -> Iterator[Track]:
    """Each track once it has ended, and a long one in parts."""

    def judged(track: Track) -> Track:
        track.has_passed = track.has_passed or track.passes(settings)
        return track

    live: list[Track] = []
    owners = np.full(size, -1)  # for each cell of the last frame, an index into `live`
    for t, sightings in enumerate(frames):
        claims: list[tuple[set[int], list[Sighting]]] = []
        for sighting in sightings:
            touched, group = set(owners[sighting.box][sighting.extent].tolist()) - {-1}, [sighting]
            for claim in [claim for claim in claims if claim[0] & touched]:
                touched, group = touched | claim[0], group + claim[1]
            claims = [*(claim for claim in claims if not claim[0] & touched), (touched, group)]

        continued = set().union(*(touched for touched, _ in claims))
        yield from (judged(track) for i, track in enumerate(live) if i not in continued)
        before, live = live, []
        owners.fill(-1)
        for touched, group in claims:
            parts = [before[i] for i in sorted(touched)]
            track = Track([s for p in parts for s in p.sightings], any(p.has_passed for p in parts))
            if len(track.sightings) >= settings.most_sightings:
                yield judged(track)
                track = Track([], track.has_passed)
            for sighting in group:
                track.sightings.append((t, sighting))
                owners[sighting.box][sighting.extent] = len(live)
            live.append(track)
    yield from map(judged, live)


def _not_blinking(tracks: list[Track]) -> list[Track]:
    firsts = [track.sightings[0] for track in tracks]
    is_lamp = is_blinking([t for t, _ in firsts], [sighting.centre for _, sighting in firsts])
    return [track for track, blinks in zip(tracks, is_lamp, strict=True) if not blinks]
