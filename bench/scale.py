"""Whole videos and collections, at the usual size and at ten times it: `python -m bench.scale`."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

import dtcore
from bench.memory import measured
from bench.timing import Row, decode, race
from bench.workloads import fit, small_sets
from dtcore import datasets


def rows(data: Path | None) -> Iterator[Row]:
    """What counting a clip costs beside scoring its patches, already extracted."""
    clips, _ = datasets.make_clips(6, random_state=0)
    clip = datasets.simulate("water", 40, (96, 128), random_state=1)
    if data is not None:
        clip = dtcore.read_video(data / "clips" / "sea.avi", stop=40, size=(96, 128)).frames
    bag = dtcore.BagOfSystems(n_jobs=1, random_state=0).fit(clips)
    score = partial(
        bag.codebook_.component_log_likelihood, bag.default_patches().extract(clip), n_jobs=1
    )
    shares = np.exp(score() - score().max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(bag.transform([clip])[0], shares.mean(axis=0), atol=1e-4)
    times = race(partial(bag.transform, [clip]), score)
    yield Row("BagOfSystems.transform of a clip", "scoring its patches", *times, 1 / 1.2)


def write_hd(path: Path, kind: str, minutes: float, data: Path | None) -> None:
    """A 1080p H.264 file: two seconds of footage, whose packets are then repeated."""
    piece, real = path.with_suffix(".piece.mp4"), {"water": "sea.avi", "flame": "campfire.avi"}
    if data is None:
        frames = datasets.simulate(kind, 60, (270, 480), True, 0).repeat(4, 1).repeat(4, 2)
    else:
        frames = dtcore.read_video(
            data / "clips" / real[kind], gray=False, size=(1080, 1920), stop=60
        )
    dtcore.write_video(piece, frames, fps=30)
    with av.open(path, "w") as out:
        for turn in range(round(minutes * 30)):
            with av.open(piece) as source:
                stream = out.streams[0] if turn else out.add_stream_from_template(source.streams[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    shift = round(2 * turn / packet.time_base)
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + shift,
                        packet.dts + shift,
                        stream,
                    )
                    out.mux(packet)


def show(name: str, work: partial) -> object:
    result, seconds, peak = measured(work)
    print(f"{name:52} {seconds:7.1f} s {peak:6.0f} MB", flush=True)
    return result


def long_video(folder: Path, minutes: float, data: Path | None) -> None:
    water, flame = folder / "water.mp4", folder / "flame.mp4"
    write_hd(water, "water", minutes, data)
    write_hd(flame, "flame", 0.1, data)
    about = f"{minutes:g} min of 1080p"
    learner = dtcore.VideoClassifier(dtcore.TextureFeatures(96, 7, 48), random_state=0)
    model = show(
        f"Training on {about} and a short clip",
        partial(learner.fit, [water, flame], ["water", "flame"]),
    )
    show(f"Decoding {about} with PyAV alone", partial(decode, water, threads=0))
    assert show(f"Classifying {about}", partial(model.predict, [water])) == ["water"]
    show(f"Classifying each second of {about}", partial(model.predict_timeline, water, 1))


def collection(folder: Path, n_clips: int) -> None:
    rng, labels = np.random.default_rng(0), np.resize(datasets.KINDS, n_clips)
    paths = [folder / f"{i}.avi" for i in range(n_clips)]
    for path, kind in zip(paths, labels, strict=True):
        dtcore.write_video(path, datasets.simulate(str(kind), 50, (48, 48), random_state=rng))
    learner = dtcore.VideoClassifier(cache=folder / f"cache{n_clips}", random_state=0)
    about = f"{n_clips} files of 48x48x50"
    model = show(f"Training on {about}", partial(learner.fit, paths, labels))
    show("The same, from the cache", partial(learner.fit, paths, labels))
    show(f"Classifying {about}", partial(model.predict, paths))


def many_bases(data: Path | None, n_bases: int) -> None:
    """Each set of patches gives four bases, which overlap with others' as a collection's do."""
    base = dtcore.Mixture.pool(fit(Y, 4).mixture for Y in small_sets(data, n_bases // 4))
    reduce = partial(dtcore.reduce_mixture, base, min(256, n_bases // 4), random_state=0)
    show(f"Reducing {n_bases:,} textures to {reduce.args[1]}", reduce)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--minutes", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--clips", type=int, nargs="*", default=[200, 2000])
    parser.add_argument("--bases", type=int, nargs="*", default=[])
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        for n_clips in options.clips:
            collection(Path(folder), n_clips)
        for minutes in options.minutes:
            long_video(Path(folder), minutes, options.data)
    for n_bases in options.bases:
        many_bases(options.data, n_bases)


if __name__ == "__main__":
    main()
