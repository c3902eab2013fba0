"""What each kind of model says of one clip, as records to print."""

from math import isnan
from pathlib import Path
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


def label(model: Any, clip: Path) -> list[Record]:
    return [{"label": model.predict([clip]).tolist()[0]}]


def label_and_confidence(model: Any, clip: Path) -> list[Record]:
    return [_verdict(model.classes_, model.predict_proba([clip])[0])]


def timeline(model: Any, clip: Path, every: float) -> list[Record]:
    stretches = zip(*model.predict_timeline(clip, every), strict=True)
    return [{"start": round(start, 9)} | _verdict(model.classes_, row) for start, row in stretches]


def tags(model: Any, clip: Path, top: int = 3) -> list[Record]:
    chances = _verdict(model.tags_, model.predict_proba([clip])[0])["probabilities"]
    best = sorted(chances, key=chances.get, reverse=True)[:top]
    return [{"tags": best, "confidence": [chances[tag] for tag in best], "probabilities": chances}]


def nearest(model: Any, clip: Path, top: int = 5) -> list[Record]:
    (names,), (distances,) = (part.tolist() for part in model.search([clip], top))
    return [
        {"rank": rank, "match": name, "distance": distance}
        for rank, (name, distance) in enumerate(zip(names, distances, strict=True), 1)
    ]


def clusters(model: Any, clip: Path) -> list[Record]:
    path = model.predict([clip]).tolist()
    for parents in model.hierarchy_.parents:
        path.append(int(parents[path[-1]]))
    return [{"clusters": path}]


def strangest_moment(model: Any, clip: Path) -> list[Record]:
    with model.read_spec.open(model._source(clip)) as stream:
        peak = max(model._windows(stream), key=lambda window: window.score)
    time = None if isnan(peak.time) else round(peak.time, 3)
    return [{"score": peak.score, "time": time, "anomalous": peak.score > model.threshold_}]


def _verdict(classes: Any, probabilities: Any) -> Record:
    if isnan(probabilities[0]):
        return dict.fromkeys(("label", "confidence", "probabilities"))
    chances = dict(zip(classes.tolist(), probabilities.tolist(), strict=True))
    best = max(chances, key=chances.__getitem__)
    return {"label": best, "confidence": chances[best], "probabilities": chances}
