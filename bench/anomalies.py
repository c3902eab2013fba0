"""Accuracy and speed of the anomaly detector: `python -m bench.anomalies --data FOLDER`."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import dtcore
from bench.timing import cpu_seconds, decode
from dtcore.video.source import open_video

# Each scene's file, and the frames of it that are used. The last of them are the test.
SCENES = {
    **{name: (f"clips/{name}.avi", 250) for name in ("boiling", "campfire", "flag", "fountain")},
    **{name: (f"clips/{name}.avi", 250) for name in ("grass", "sea")},
    "candle": ("clips/candle", 250),
    "flame": ("clips/flame", 150),
    "highway": ("clips/highway.avi", 1400),
    "canoe": ("cdnet_dynamic/canoe.mp4", 400),
    "stream": ("wild_textures/12_water_stream.mp4", 100),
    "waterfall": ("wild_textures/20_water_waterfall1.mp4", 100),
    "smoke": ("wild_textures/27_smoke_cloud_white_smoke.mp4", 100),
    "escalator": ("wild_textures/38_rigid_escalator.mp4", 100),
}


def ped2(data: Path, seeds: int) -> None:
    folder = data / "ucsd_ped2"
    truth, tests = np.load(folder / "ground_truth.npz"), sorted(folder.glob("test*.mp4"))
    y, aucs = np.concatenate([truth[f"{path.stem}_frames"] for path in tests]), []
    for seed in range(seeds):
        wall, cpu = time.perf_counter(), time.process_time()
        model = dtcore.AnomalyDetector(random_state=seed).fit(sorted(folder.glob("train*.mp4")))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        scores = np.concatenate([model.score_frames(path) for path in tests])
        aucs.append(100 * roc_auc_score(y, scores))
        alarms = scores > model.threshold_
        print(
            f"Ped2, seed {seed}: AUC {aucs[-1]:.1f}; alarms in {alarms[y].mean():.1%} of "
            f"anomalous frames and {alarms[~y].mean():.1%} of normal ones; trained in {wall:.1f} s "
            f"({cpu:.1f} s of CPU)"
        )
    print(f"Ped2, mean AUC {np.mean(aucs):.1f}")


def read(path: Path, n_frames: int) -> dtcore.Video:
    with open_video(path, dtcore.VideoReader(stop=n_frames)).open(max_side=180) as stream:
        return stream.read()


def edits(clip: np.ndarray, during: slice, foreign: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Copies of a clip in which one place is changed for a while."""
    part = clip[during]
    change = np.abs(np.diff(part.astype(float), axis=0)).mean(axis=0)

    def place(share: int, pick=max) -> tuple[slice, slice, slice]:
        """The box of 1 / `share` of each side that moves the most, or the least."""
        (H, W), (h, w) = change.shape, np.array(change.shape) // share
        corners = ((i, j) for i in range(0, H - h + 1, 5) for j in range(0, W - w + 1, 5))
        boxes = (np.s_[:, i : i + h, j : j + w] for i, j in corners)
        return pick(boxes, key=lambda box: change[box[1:]].mean())

    large, small = place(3), place(5)
    n, h, w = part[small].shape
    for name, box, instead in (
        ("backwards", large, part[large][::-1]),
        ("stopped", large, part[large][:1]),
        ("faster", large, clip[during.start :: 2][large][:n]),
        ("foreign", small, foreign[:n, 60 : 60 + h, 70 : 70 + w]),
        ("misplaced", place(5, min), part[small]),
    ):
        edited = clip.copy()
        edited[during][box] = instead
        yield name, edited


def scenes(data: Path, seed: int) -> None:
    rows, pasted = {}, {name: read(data / SCENES[name][0], 100) for name in ("fountain", "sea")}
    for scene, (path, n_frames) in SCENES.items():
        video = read(data / path, n_frames)
        n = min(int(0.4 * len(video)), 300)
        model = dtcore.AnomalyDetector(random_state=seed).fit([dtcore.Video(video[:-n], video.fps)])
        during, y = slice(n // 3, 2 * (n // 3)), np.zeros(n)
        y[during] = 1
        foreign = pasted["sea" if scene == "fountain" else "fountain"].frames
        row = {
            name: roc_auc_score(y, model.score_frames(clip))
            for name, clip in edits(video[-n:], during, foreign)
        }
        rows[scene] = row | {"alarms": np.mean(model.score_frames(video[-n:]) > model.threshold_)}
    names = list(rows["sea"])
    rows["mean"] = {name: np.mean([row[name] for row in rows.values()]) for name in names}
    print(f"seed {seed:<5}", *(f"{name:>9}" for name in names))
    for scene, row in rows.items():
        print(f"{scene:10}", *(f"{100 * value:9.1f}" for value in row.values()))


def speed(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "720p.mp4")
        dtcore.write_video(path, dtcore.read_video(data / "clips/campfire.avi", gray=False))
        model = dtcore.AnomalyDetector(n_jobs=1, random_state=0).fit([path])
        n_frames, scoring = decode(path), cpu_seconds(lambda: model.score_frames(path))
        decoding = cpu_seconds(lambda: decode(path))
    print(
        f"720p H.264, one thread: {1000 * decoding / n_frames:.2f} ms of CPU a frame to decode, "
        f"and {1000 * scoring / n_frames:.2f} ms to decode and score "
        f"({scoring / decoding:.2f} times as long)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["ped2", "scenes", "speed"])
    options = parser.parse_args()
    if options.only in (None, "ped2"):
        ped2(options.data, options.seeds)
    if options.only in (None, "scenes"):
        for seed in range(options.seeds):
            scenes(options.data, seed)
    if options.only in (None, "speed"):
        speed(options.data)
