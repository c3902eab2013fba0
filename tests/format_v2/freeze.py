"""Fits one tiny model of every kind and variant, and saves each beside its answers.

    python tests/format_v2/freeze.py

A file that exists is never written again: it stands for what a released dtcore saved.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.frozen import FrozenEstimator

import dtcore
from dtcore.datasets import make_clips, simulate

FOLDER = Path(__file__).parent
SIZE = (16, 16)
SEEDED = {"random_state": 0}


def make_inputs():
    """What the models are asked about. It is saved too, so that the simulator may change."""
    clips = make_clips(1, 16, SIZE, color=True, random_state=1)[0]
    scene = calm_water()[70:]
    scene[15:, 3:13, 3:13] = 0  # something appears, and stays
    return {"color": np.array(clips), "scene": scene}


def grey(clips):
    return np.asarray(clips)[..., 1]


def sequences(clips):
    return grey(clips)[:, :, 0, :4] / 255


def training(color=False):
    clips, labels = make_clips(2, 16, SIZE, color=True, random_state=0)
    return list(clips if color else grey(clips)), labels


def calm_water():
    """Models learn its first 70 frames."""
    return 60 + simulate("water", 100, (16, 24), random_state=0) // 16


@cache
def bag(**options):
    return dtcore.BagOfSystems(4, n_states=2, **SEEDED, **options).fit(training()[0])


def texture_features():
    return dtcore.TextureFeatures(3, n_states=2, coarse_sides=(8,), **SEEDED)


def texture(**options):
    return dtcore.fit_texture(sequences(training(color=True)[0]), 2, **options)


def mixture_fit(n_components=2, **options):
    Y = sequences(training(color=True)[0])
    return dtcore.fit_mixture(Y, n_components, 2, **SEEDED, **options)


def classifier(features=None, method="ridge", **options):
    features = features or FrozenEstimator(bag())
    return dtcore.VideoClassifier(features, method, **SEEDED, **options).fit(*training())


def color_classifier(channels):
    """Its rows are long, so it has one scale and two clips."""
    clips, labels = make_clips(1, 16, SIZE, True, ("water", "flame"), **SEEDED)
    features = texture_features().set_params(coarse_sides=())
    model = dtcore.VideoClassifier(features, reader=dtcore.VideoReader(gray=False), **SEEDED)
    return model.fit([clip[..., channels] for clip in clips], labels)


def annotator(method):
    clips, labels = training()
    model = dtcore.VideoAnnotator(method, bag(), n_tag_components=2, **SEEDED)
    return model.fit(clips, labels[:, None].tolist())


def clustering(method):
    return dtcore.VideoClustering((4, 2), method, bag(), **SEEDED).fit(training()[0])


def synthesizer(model, color=False):
    return model.fit(training(color)[0][0][:, :6, :6])


def background():
    model = dtcore.BackgroundSubtractor()
    for frame in calm_water()[:70]:
        model.apply(frame)
    return model


MODELS = {
    "texture": partial(texture, noise="shared"),
    "texture_channel_noise": partial(texture, noise="channel"),
    "mixture": lambda: mixture_fit(noise="shared").mixture,
    "mixture_channel_noise": lambda: mixture_fit(noise="channel").mixture,
    "fit": partial(mixture_fit, (1, 2)),
    "hierarchy": lambda: dtcore.build_hierarchy(mixture_fit(3).mixture, (2, 1), **SEEDED),
    "bag_of_systems": bag,
    "bag_of_systems_hard_tfidf": partial(bag, counts="hard", weighting="tfidf"),
    "texture_features": lambda: texture_features().fit(training(color=True)[0]),
    **{
        f"classifier_{method}": partial(classifier, method=method)
        for method in dtcore.VideoClassifier.methods
    },
    "classifier_color": partial(color_classifier, [0, 1, 2]),
    "classifier_color_unseen": partial(color_classifier, [1, 1, 1]),
    "classifier_combined": lambda: classifier([bag(), texture_features()]),
    "classifier_reader": lambda: classifier(bag(), reader=dtcore.VideoReader(size=(12, 12))),
    **{f"annotator_{m}": partial(annotator, m) for m in dtcore.VideoAnnotator.methods},
    **{f"clustering_{m}": partial(clustering, m) for m in dtcore.VideoClustering.methods},
    "index": lambda: dtcore.VideoIndex(bag(), **SEEDED).fit(training()[0]),
    "avdl_classifier": lambda: dtcore.AVDLClassifier(n_atoms=4).fit(*training()),
    "avdl_classifier_src": lambda: dtcore.AVDLClassifier("src", 4, max_side=8).fit(*training()),
    "martin_classifier": lambda: dtcore.MartinClassifier(2, max_side=8).fit(*training()),
    "video_texture": lambda: synthesizer(dtcore.VideoTexture(3), color=True),
    "video_texture_em": lambda: synthesizer(dtcore.VideoTexture(3, "em")),
    "avdl": lambda: synthesizer(dtcore.AVDL(3)),
    "anomaly_detector": lambda: dtcore.AnomalyDetector(**SEEDED).fit([calm_water()[:70]]),
    "background_subtractor": background,
    "background_subtractor_new": dtcore.BackgroundSubtractor,
}


def answers(model, inputs):
    """What a model says about the inputs, as one row of numbers."""
    return np.concatenate([np.ravel(part).astype(float) for part in _answers(model, **inputs)])


def _answers(model, color, scene):
    clips = [*color, *grey(color)]
    match model:
        case dtcore.DynamicTexture() | dtcore.Mixture():
            return [model.log_likelihood(sequences(color))]
        case dtcore.Fit():
            return model.mixture.log_likelihood(sequences(color)), model.labels, model.history
        case dtcore.Hierarchy():
            return model.labels, *(each.log_likelihood(sequences(color)) for each in model.mixtures)
        case dtcore.BagOfSystems() | dtcore.TextureFeatures():
            return [model.transform(clips[::3])]
        case dtcore.VideoClassifier() | dtcore.VideoAnnotator():
            return model.predict_proba(clips), model.thresholds_
        case dtcore.VideoClustering():
            return model.predict(clips), model.labels_
        case dtcore.VideoIndex():
            return [model.search(clips, k=2)[1]]
        case dtcore.AVDLClassifier() | dtcore.MartinClassifier():
            return [np.searchsorted(model.classes_, model.predict(clips))]
        case dtcore.VideoTexture():
            return [_new_frames(model)]
        case dtcore.AVDL():
            return _new_frames(model), model.transform(grey(color)[0, :, :6, :6]) / 255
        case dtcore.AnomalyDetector():
            return model.locate(scene), model.threshold_
        case dtcore.BackgroundSubtractor():
            return [model.apply(frame).mean() for frame in scene]
    raise TypeError(f"no question is asked of a {type(model).__name__}")


def _new_frames(model):
    """The mean of each row, as a share of white, since one pixel may round either way."""
    return model.synthesize(3, random_state=0).mean(2) / 255


def main():
    if not (FOLDER / "inputs.npz").exists():
        np.savez_compressed(FOLDER / "inputs.npz", **make_inputs())
    inputs = dict(np.load(FOLDER / "inputs.npz"))
    for name, fit in MODELS.items():
        if not (path := FOLDER / f"{name}.dtm").exists():
            # These are the answers before saving, so whatever a file fails to hold is noticed.
            dtcore.save(model := fit(), path)
            np.save(path.with_suffix(".npy"), answers(model, inputs).astype(np.float32))
            print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
