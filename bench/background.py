"""Background subtraction beside OpenCV's: python -m bench.background --data FOLDER

FOLDER holds cdnet_dynamic/ (canoe.mp4, fall.mp4, ground_truth.npz), and may hold clips/ of
backgrounds alone. It needs opencv-contrib-python-headless, and fails if a target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import dtcore
from dtcore.video.source import AS_STORED, open_video

TARGETS = {"canoe": 0.90, "fall": 0.75}
CLEAN_CLIPS = ("boiling.avi", "campfire.avi", "candle", "flag.avi", "fountain.avi", "grass.avi",
               "sea.avi")  # fmt: skip
SETTLING = 150  # frames
MOVING, SHADOW = 255, 50  # in the ground truth; values between them are not scored


def frames_of(path: Path) -> Iterator[np.ndarray]:
    with open_video(path, AS_STORED, n_jobs=1).open() as stream:
        yield from stream


def compare(path: Path, truth: np.ndarray) -> dict[str, tuple[float, float]]:
    """Each method's F-measure, and its frames for each second of CPU time. They take turns."""
    methods: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "dtcore": dtcore.BackgroundSubtractor(n_jobs=1).apply,
        "KNN": cv2.createBackgroundSubtractorKNN().apply,
        "MOG2": cv2.createBackgroundSubtractorMOG2().apply,
        "GSOC": cv2.bgsegm.createBackgroundSubtractorGSOC().apply,
    }
    seconds, hits, errors = (dict.fromkeys(methods, 0.0) for _ in range(3))
    for frame, labels in zip(frames_of(path), truth, strict=True):
        moving, static = labels == MOVING, labels <= SHADOW
        for name, apply in methods.items():
            start = time.process_time()
            mask = apply(frame)
            seconds[name] += time.process_time() - start
            if name != "dtcore":  # the peers get a median filter, which is not timed
                mask = cv2.medianBlur(mask, 9) == 255
            hits[name] += np.count_nonzero(mask & moving)
            errors[name] += np.count_nonzero(mask & static | ~mask & moving)
    return {n: (hits[n] / (hits[n] + errors[n] / 2), len(truth) / seconds[n]) for n in methods}


def false_alarms(path: Path) -> tuple[float, float]:
    """The share of a clean clip that dtcore and KNN mark, once they have settled."""
    ours, peer = dtcore.BackgroundSubtractor(n_jobs=1), cv2.createBackgroundSubtractorKNN()
    shares = [
        (ours.apply(frame).mean(), (cv2.medianBlur(peer.apply(frame), 9) == 255).mean())
        for frame in frames_of(path)
    ]
    return tuple(np.mean(shares[SETTLING:], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    data, missed = parser.parse_args().data, []
    cv2.setNumThreads(1)

    print("| Video | Method | F | Frames a second |\n|---|---|--:|--:|")
    for video, target in TARGETS.items():
        truth = np.load(data / "cdnet_dynamic/ground_truth.npz")[video]
        results = compare(data / f"cdnet_dynamic/{video}.mp4", truth)
        for name, (f, speed) in results.items():
            print(f"| {video} | {name} | {f:.3f} | {speed:.0f} |", flush=True)
        if results["dtcore"][0] < target:
            missed.append(f"F of {target} on {video}")
        if results["dtcore"][1] < results["KNN"][1]:
            missed.append(f"KNN's speed on {video}")

    if (data / "clips").is_dir():
        print("\n| Clean clip | Marked by dtcore | By KNN |\n|---|--:|--:|")
        for name in CLEAN_CLIPS:
            ours, peer = false_alarms(data / "clips" / name)
            print(f"| {Path(name).stem} | {ours:.2%} | {peer:.2%} |", flush=True)
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
