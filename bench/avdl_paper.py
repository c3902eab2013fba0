"""The AVDL paper's Tables 1 and 2 and Figure 1."""

import argparse
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import dtcore
from bench import sets
from dtcore import AVDL, Video, VideoTexture, datasets

Clips = dict[str, Video]
MODELS = {"LDS": VideoTexture, "AVDL": AVDL}


def small_clips(data: Path | None) -> Clips:
    if data is None:
        return {k: Video(datasets.simulate(k, 250, (32, 32), False, 0)) for k in datasets.KINDS}
    paths = sorted((data / "clips").iterdir())
    return {path.stem: dtcore.read_video(path, size=(32, 32)) for path in paths}


def subject(clips: Clips) -> np.ndarray:
    """The paper experiments on a candle."""
    return clips["candle" if "candle" in clips else "flame"].frames


def show(title: str, columns: list[str], rows: dict[str, Any], mean: bool = False) -> None:
    if mean:
        rows = rows | {"mean": np.mean(list(rows.values()), axis=0)}
    print(f"\n{title}\n{'':26}", *(f"{column:>11}" for column in columns))
    for name, row in rows.items():
        print(f"{name:26}", *(f"{value:11.3g}" for value in row), flush=True)


def psnr(frames: np.ndarray, clean: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean(np.subtract(frames, clean, dtype=float) ** 2) / 255**2))


def noisy(frames: np.ndarray, sigma: float) -> np.ndarray:
    return frames + np.random.default_rng(0).normal(0, sigma, frames.shape)


def covered(
    frames: np.ndarray, share: float, block: tuple[int, int], fill: str, seed: Any
) -> np.ndarray:
    """`frames`, of which a share have a block at a random place."""
    rng, frames = np.random.default_rng(seed), frames.copy()
    for t in rng.choice(len(frames), round(share * len(frames)), replace=False):
        top, left = rng.integers(np.subtract(frames.shape[1:], block) + 1)
        values = {"black": 0, "white": 255, "textured": rng.integers(256, size=block)}[fill]
        frames[t, top : top + block[0], left : left + block[1]] = values
    return frames


def table_1(clips: Clips) -> None:
    clip, rows = noisy(subject(clips), 10) / 255, {}
    for n in (16, 32, 64):
        texture = VideoTexture(n).fit(clip).texture_
        Y = clip.reshape(len(clip), -1) - texture.mean
        X = Y @ texture.C
        errors = [
            np.linalg.norm(E, axis=1).sum()
            for E in (Y - X @ texture.C.T, X[1:] - X[:-1] @ texture.A.T)
        ]
        rows[f"LDS, {n} states"] = (
            100 * n / Y.shape[1],
            max(abs(np.linalg.eigvals(texture.A))),
            *errors,
        )
    variants = {f"AVDL, {n} codings": AVDL(max_iter=n) for n in (0, 10, 30, 100)}
    variants["descent, 100 codings"] = AVDL(max_iter=100, solver="descent")
    variants["printed cost, 100 codings"] = AVDL(max_iter=100, data_weight=0)
    for name, model in variants.items():
        model.fit(clip)
        rows[name] = 100 * model.compression_rate_, model.spectral_radius_, model.e_y_, model.e_x_
    show("Table 1: noise of 10 levels, white at 1", ["rate %", "radius", "e_y", "e_x"], rows)


def table_2(crops: sets.Labelled) -> None:
    cases = [(0, "black"), (5, "black")]
    cases += [(share, fill) for share in (15, 30) for fill in ("black", "white", "textured")]
    models = {
        "MartinClassifier": dtcore.MartinClassifier(),
        "AVDLClassifier, src": dtcore.AVDLClassifier("src"),
        "AVDLClassifier": dtcore.AVDLClassifier(),
    }
    rows, rng = {name: np.zeros(len(cases)) for name in models}, np.random.default_rng(0)
    for train, test in crops.splits():
        fitted = {name: model.fit(train.clips, train.y) for name, model in models.items()}
        for i, (share, fill) in enumerate(cases):
            side = round(32 * np.sqrt(share / 100))
            hidden = [covered(clip, 1, (side, side), fill, rng) for clip in test.clips]
            for name, model in fitted.items():
                rows[name][i] += 100 * np.sum(model.predict(hidden) == test.y) / len(crops.y)
    show("Table 2: accuracy (%) by share hidden", [f"{n}% {fill[:5]}" for n, fill in cases], rows)


def figure_1(clips: Clips, path: Path) -> None:
    clip = subject(clips)
    grainy, hidden = noisy(clip, 25), covered(clip, 0.05, (6, 7), "white", 0)
    cleaned, times = (
        dtcore.remove_occlusions(hidden)[0],
        np.linspace(0, len(clip) - 1, 11).astype(int),
    )
    damaged = np.flatnonzero((hidden != clip).any((1, 2)))[:11]
    strips = {"noisy": grainy[times], "denoised": dtcore.denoise(grainy)[times]}
    strips |= {"occluded": hidden[damaged], "restored": cleaned[damaged]}
    for name, Model in MODELS.items():
        model = Model().fit(cleaned)
        for sampler in model._samplers:
            frames = model.iter_frames(0, sampler=sampler)
            strips[f"{name}, {sampler}"] = np.array(list(islice(frames, 1, 20_482, 2048)))
    figure = Figure(figsize=(11, 8.6), layout="constrained")
    for ax, (name, strip) in zip(figure.subplots(len(strips)), strips.items(), strict=True):
        ax.imshow(np.hstack(strip), "gray", vmin=0, vmax=255)
        ax.set(xticks=[], yticks=[])
        ax.set_ylabel(name, rotation=0, ha="right", va="center")
    figure.savefig(path, dpi=90, bbox_inches="tight")


def learning(clips: Clips) -> None:
    rows = {}
    for name, clip in clips.items():
        train, test = np.split(clip.frames, [len(clip) * 4 // 5])
        start, end = (
            [*model.errors(train), *model.errors(test)]
            for model in (AVDL(max_iter=0).fit(train), AVDL().fit(train))
        )
        rows[name] = np.divide(end, start)
    columns = ["e_y", "e_x", "held e_y", "held e_x"]
    show("AVDL's errors over those of its start; the last fifth is held out", columns, rows, True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--figure", type=Path, help="where to draw Figure 1")
    parser.add_argument("--only", help="one part, by the name of its function")
    options = parser.parse_args()
    clips = small_clips(options.data)
    parts = [partial(part, clips) for part in (table_1, learning)]
    parts += [partial(table_2, sets.crops(options.data))]
    parts += [partial(figure_1, clips, options.figure)] if options.figure else []
    for part in parts:
        if options.only in (None, part.func.__name__):
            part()


if __name__ == "__main__":
    main()
