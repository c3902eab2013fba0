"""The main public calls on a small and a large input: `python -m bench.calls [--data FOLDER]`.

Each runs once, with its defaults, on one thread. Without a data folder, the footage is simulated.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dtcore
from bench.environment import pin
from bench.timing import seconds
from bench.workloads import clips, random_texture
from dtcore import datasets

#: Named calls. Each is made before the next is asked for, so a model is fitted before it is used.
Calls = Iterator[tuple[str, Callable[[], object]]]


def on_a_series(n_frames: int) -> Calls:
    rng = np.random.default_rng(0)
    texture = random_texture(rng, 4, 8)
    Y = texture.sample(n_frames, random_state=rng)
    gappy = np.where(rng.random(Y.shape) < 0.1, np.nan, Y)
    yield "fit_texture", partial(dtcore.fit_texture, Y, random_state=0)
    yield "fit_texture, a tenth missing", partial(dtcore.fit_texture, gappy, random_state=0)
    yield "log_likelihood", partial(texture.log_likelihood, Y)
    yield "smooth", partial(texture.smooth, Y)
    yield "impute", partial(texture.impute, gappy)
    yield "sample", partial(texture.sample, n_frames)


def on_textures(count: int) -> Calls:
    rng = np.random.default_rng(0)
    base = dtcore.Mixture([random_texture(rng, 10, 25) for _ in range(count)])
    yield "Mixture.predict, 1,000 sequences", partial(base.predict, base.sample(20, 1000, rng))
    yield "kl_divergence, every pair", partial(dtcore.kl_divergence, base, base, 20)
    yield "martin_distance, every pair", partial(dtcore.martin_distance, base)
    yield "build_hierarchy", partial(dtcore.build_hierarchy, base, random_state=0)


def on_a_collection(data: Path | None, n_classes: int, n_each: int) -> Calls:
    """A class is a place in some footage, and its clips are crops from near there."""
    rng, footage, videos = np.random.default_rng(0), list(clips(data).values()), []
    for c in range(n_classes):
        corners = rng.integers((1, 152, 200)) + rng.integers((11, 8, 8), size=(n_each, 3))
        whole = footage[c % len(footage)]
        videos += [whole[t : t + 40, y : y + 32, x : x + 32] for t, y, x in corners]
    labels, queries = np.repeat(np.arange(n_classes), n_each), videos[:: len(videos) // 40]
    for kind in (dtcore.VideoClassifier, dtcore.AVDLClassifier, dtcore.MartinClassifier):
        model = kind(random_state=0)
        yield f"{kind.__name__}.fit", partial(model.fit, videos, labels)
        yield f"{kind.__name__}.predict, 40 clips", partial(model.predict, queries)
    yield "VideoClustering.fit", partial(dtcore.VideoClustering(random_state=0).fit, videos)
    index = dtcore.VideoIndex(random_state=0)
    yield "VideoIndex.fit", partial(index.fit, videos)
    yield "VideoIndex.search, 40 clips", partial(index.search, queries)


def on_a_file(data: Path | None, folder: Path, name: str, shape: tuple[int, int, int]) -> Calls:
    path = (folder if data is None else data / "clips") / name
    if data is None:
        dtcore.write_video(path, datasets.simulate("flame", shape[0], shape[1:], True, 0), fps=25)
    yield "read_video", partial(dtcore.read_video, path, gray=False)
    for count in (2, 24):
        yield f"segment, {count} regions", partial(dtcore.segment, path, count, random_state=0)
    yield "segment, 4 moving regions", partial(dtcore.segment, path, 4, True, random_state=0)
    detector, subtractor = dtcore.AnomalyDetector(random_state=0), dtcore.BackgroundSubtractor()
    yield "AnomalyDetector.fit", partial(detector.fit, [path])
    yield "AnomalyDetector.score_frames", partial(detector.score_frames, path)
    frames = dtcore.VideoReader(gray=False).iter_frames(path)
    yield "BackgroundSubtractor.apply", lambda: [subtractor.apply(each).any() for each in frames]
    yield "denoise", partial(dtcore.denoise, path)
    yield "remove_occlusions", partial(dtcore.remove_occlusions, path)
    model = dtcore.VideoTexture(random_state=0)
    yield "VideoTexture.fit", partial(model.fit, path)
    yield "VideoTexture.synthesize, 250 frames", partial(model.synthesize, 250)
    yield "save of that model", partial(dtcore.save, model, folder / "model.dtm")
    yield "load of that model", partial(dtcore.load, folder / "model.dtm")
    model = dtcore.AVDL()
    yield "AVDL.fit", partial(model.fit, path)
    yield "AVDL.transform", partial(model.transform, path)


def show(heading: str, inputs: dict[str, Calls]) -> None:
    columns = [{name: seconds(call) for name, call in calls} for calls in inputs.values()]
    print(f"\n{heading:40}" + "".join(f"{about:>24}" for about in inputs))
    for name in columns[0]:
        print(f"{name:40}" + "".join(f"{each[name]:22.3f} s" for each in columns), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    data = parser.parse_args().data
    pin()
    for name in dir(dtcore):  # so that importing is not timed
        getattr(dtcore, name)
    show("A series of 8 channels", {f"{T:,} frames": on_a_series(T) for T in (500, 500_000)})
    show("Textures, n = 10, m = 25", {f"{K:,} textures": on_textures(K) for K in (20, 1000)})
    sizes = (4, 10), (25, 40)
    show(
        "Clips of 32x32x40",
        {f"{c * n:,} in {c} classes": on_a_collection(data, c, n) for c, n in sizes},
    )
    files = {"flag.avi": (250, 288, 352), "campfire.avi": (260, 720, 1280)}
    with TemporaryDirectory() as folder:
        inputs = {
            f"{T} frames of {W}x{H}": on_a_file(data, Path(folder), name, (T, H, W))
            for name, (T, H, W) in files.items()
        }
        show("A colour file", inputs)


if __name__ == "__main__":
    main()
