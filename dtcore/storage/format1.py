"""Reading files of format version 1, as the classes of today.

Such a file is a header, a JSON tree, the bytes of its arrays in the order in which the tree names
them, and a SHA-256 of all that. The tree holds the attributes of version 0.1's classes. The numbers
below were constants in that version's code, and must never follow today's defaults.
"""

import hashlib
import json
import struct
from collections.abc import Callable
from io import BytesIO
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from dtcore.storage.schema import build, fields_of, kind_of
from dtcore.storage.user_classes import USER_CLASSES, is_learned, restore, user_class
from dtcore.storage.values import Decoder, read_array
from dtcore.support.checks import Array

MAGIC = b"\x89DTCORE\n"
_HEADER = struct.Struct("<8sIQ")  # magic, format version, bytes of JSON
_CHECKSUM_SIZE = 32

State: TypeAlias = dict[str, Any]


def read(data: bytes) -> Any:
    body, checksum = memoryview(data)[:-_CHECKSUM_SIZE], data[-_CHECKSUM_SIZE:]
    if hashlib.sha256(body).digest() != checksum:
        raise ValueError("it is truncated or altered: its checksum does not match")
    _, version, tree_size = _HEADER.unpack_from(body)
    if version != 1:
        raise ValueError(f"it has the layout of format version 1, but claims version {version}")
    tree, file = body[_HEADER.size :][:tree_size], BytesIO(data)
    file.seek(_HEADER.size + len(tree))

    def take_array(dtype_and_shape: list[Any]) -> Array:
        return read_array(file, len(body) - file.tell(), *dtype_and_shape)

    model = Decoder(take_array, _upgraded).decode(json.loads(bytes(tree)))
    if file.tell() < len(body):
        raise ValueError("it holds bytes that belong to no array")
    return model


def _upgraded(name: str, state: State) -> Any:
    if name in _UPGRADES and name not in USER_CLASSES:
        return build(name, **_estimator(state, _UPGRADES[name]))
    if name in _PARTS and name not in USER_CLASSES:
        return _PARTS[name](SimpleNamespace(**state))
    cls = user_class(name)
    for base in cls.__mro__[1:]:  # a user's subclass of one of our estimators
        if base.__module__.startswith("dtcore.") and base.__name__ in _UPGRADES:
            return restore(cls, _estimator(state, _UPGRADES[base.__name__]))
    return restore(cls, state)


def _estimator(state: State, upgrade: Callable[[State], State]) -> State:
    """`upgrade` takes the old attributes out of a fitted state, and returns the new ones."""
    for run_time_option in ("cache", "n_jobs", "progress"):
        state.pop(run_time_option, None)
    new = upgrade(state) if any(map(is_learned, state)) else {}
    return state | (new and new | {"skipped_": np.empty(0, int)})


def _spec(intake: Any, reader: Any = None) -> Any:
    facts = {
        "color": intake.color,
        "fps": intake.fps,
        "peak": intake.peak,
        "trim_bars": False,
        "quick_color": False,
    }
    return build(
        "ReadSpec", reader=reader or intake.reader, max_side=intake.patches.max_side, **facts
    )


def _scorer(intake: Any, textures: Any, hard: bool = False, exact: bool = False) -> Any:
    stride = intake.patches.step[0]  # about 20,000 patches a clip, or 24 a frame
    sizes = {"first": 20_000 * stride, "half_life": 1 / stride, "least": 24 * stride}
    budget, beta = build("PatchBudget", **sizes, motion_power=0), np.inf if hard else 1.0
    fields = {"budget": budget, "inverse_temperature": beta, "exact": exact}
    return build("PatchScorer", patches=intake.patches, textures=textures, n_lags=None, **fields)


def _encoder(spec: Any, scorer: Any, descriptors: list[Any], idf: Array, square_root: bool) -> Any:
    table = build("CodewordTable", descriptors=tuple(descriptors), idf=idf, weight=1)
    scale = build("ScaleTables", scorer=scorer, tables=(table,))
    return build("HistogramEncoder", spec=spec, scales=(scale,), square_root=square_root)


def _bag_of_systems(state: State) -> State:
    intake, codebook, idf = map(state.pop, ("intake_", "codebook_", "idf_"))
    spec, scorer = (
        _spec(intake, state["reader"]),
        _scorer(intake, codebook, state["counts"] == "hard"),
    )
    return {"encoder_": _encoder(spec, scorer, [build("Count")], idf, square_root=False)}


def _with_context(bag: Any) -> Any:
    """A `BagOfSystems` as the ridge rule, the index and Ward's linkage used it."""
    if type(bag).__name__ == "FrozenEstimator":
        return type(bag)(_with_context(bag.estimator))
    if kind_of(bag) != "BagOfSystems":
        return bag
    fields = fields_of(bag)
    if old := fields.get("encoder_"):
        contrast = {"n_bins": 4, "weight": 1.0, "lowest": 1 / 256, "octaves": 6}
        descriptors = [build("Contrast", name=name, **contrast) for name in ("motion", "detail")]
        descriptors += [build("Brightness", n_bins=5, weight=0.35)]
        hue = {"n_bins": 5, "weight": 1.0, "spread": 1.0, "darkest": 0.05}
        mixes = {"redness": (1, -1, 0), "blueness": (-0.5, -0.5, 1)} if old.spec.color else {}
        descriptors += [build("Hue", name=name, mix=mix, **hue) for name, mix in mixes.items()]
        fields["encoder_"] = _encoder(
            old.spec, old.scorers[0], descriptors, old.tables[0].idf, True
        )
    return build("TextureFeatures", **fields, coarse_sides=())


def _metric(kind: str, n_features: int) -> Any:
    return build(
        "Metric",
        parts=(build("MetricPart", kind=kind, widths=(n_features,), shares=(1,), scale=1),),
    )


def _features_and_head(state: State, head: Any, *, context: bool) -> State:
    features = {name: state.pop(name) for name in ("features", "features_")}
    features = {name: _with_context(bag) if context else bag for name, bag in features.items()}
    n_features = len(features["features_"].get_feature_names_out())
    metric = _metric("unit" if context else "histograms", n_features)
    return features | {"metric_": metric, "head_": head}


def _likelihoods(features: Any, n_outputs: int) -> State:
    metric = _metric("plain", n_outputs)
    return {"features_": features, "metric_": metric, "head_": build("Identity")}


def _classifier(state: State) -> State:
    state["thresholds_"] = None
    head, calibration = (
        state.pop("rule_"),
        build("Softmax", inverse_temperature=state.pop("sharpness_")),
    )
    context = kind_of(head) == "Ridge"
    return _features_and_head(state, head, context=context) | {"calibration_": calibration}


def _annotator(state: State) -> State:
    state["thresholds_"] = None
    rule, (slope, offset) = state.pop("rule_"), state.pop("line_")
    if kind_of(rule) == "Ridge":
        calibration = build("Sigmoid", slope=slope, offset=offset)
        return _features_and_head(state, rule, context=True) | {"calibration_": calibration}
    from scipy.linalg import block_diag

    scorer = _scorer(rule.intake, rule.mixtures[0].pool(rule.mixtures), exact=True)
    weights = block_diag(*(mixture.weights for mixture in rule.mixtures))
    features = build("TagLikelihoods", spec=_spec(rule.intake), scorer=scorer, weights=weights)
    calibration = build("Softmax", inverse_temperature=slope)
    return _likelihoods(features, len(weights)) | {"calibration_": calibration}


def _clustering(state: State) -> State:
    points, labels = state.pop("roots_"), state.pop("labels_")
    intake, config = state.pop("intake_", None), state.pop("recipe_", None)
    if points is not None:
        head = build("Neighbours", distance="euclidean", k=1, points=points, labels=labels)
        return _features_and_head(state, head, context=True)
    clusters = state["hierarchy_"].mixtures[0]
    fields = {"spec": _spec(intake), "config": config, "clusters": clusters, "n_virtual": 10.0}
    return _likelihoods(build("ClusterLikelihoods", **fields), len(clusters))


def _index(state: State) -> State:
    head = build("Gallery", points=state.pop("roots_"))
    return _features_and_head(state, head, context=True) | {"n_given_": len(state["ids_"])}


def _avdl_classifier(state: State) -> State:
    names = "intake l1 size contrast dictionaries transitions flicker coef intercept"
    old = SimpleNamespace(**{name: state.pop(f"{name}_", None) for name in names.split()})
    penalties = build("Penalties", l1=old.l1, l2=0.005, gamma=1.0, data_weight=2.0)
    arrays = {"dictionaries": old.dictionaries, "transitions": old.transitions}
    models = build("ClassDictionaries", penalties=penalties, **arrays)
    if state["method"] == "src":
        head = build("LeastError", models=models, size=old.size)
    else:
        tiles = {"side": 5, "step": 4, "most_across": 8, "contrast_floor": 0.05}
        settings = build(
            "TileSettings", **tiles, suspect_flicker=1.15, decisive_lead=10, calm_change=3
        )
        arrays = {"flicker": old.flicker, "coefficients": old.coef, "intercepts": old.intercept}
        head = build(
            "TileDiscriminant", models=models, settings=settings, contrast=old.contrast, **arrays
        )
    return {
        "features_": build("Excerpts", spec=_spec(old.intake), n_frames=20, most=4, most_gain=64),
        "head_": head,
    }


def _martin_classifier(state: State) -> State:
    features = build(
        "Excerpts", spec=_spec(state.pop("intake_")), n_frames=50, most=4, most_gain=64
    )
    fields = {name: state.pop(f"{name}_") for name in ("textures", "labels", "size")}
    head = build("NearestTexture", **fields, n_states=state["n_states"], seed=0)
    return {"features_": features, "head_": head, "random_state": 0}


def _recipe(old: Any) -> Any:
    n_patches = max(old.n_components * max(1000 // old.patches.size[0], 50), 300)
    learning = {"budget": None, "floor": 1e-3, "tolerance": 3e-3, "max_iter": 100}
    return build("ClipModelConfig", **vars(old), n_patches=n_patches, **learning)


def _ridge(old: Any) -> Any:
    arrays = {"gammas": np.array([[old.gamma / 2]]), "coefficients": old.coefficients[None]}
    return build(
        "Ridge", centres=old.roots, widths=old.roots.shape[1:], **arrays, offset=old.offset
    )


def _neighbours(old: Any) -> Any:
    distance, k = {"sr": "square root", "cs": "chi square"}[old.method[:2]], int(old.method[2:])
    return build(
        "Neighbours", distance=distance, k=k, points=np.sqrt(old.examples), labels=old.labels
    )


def _support_vectors(old: Any) -> Any:
    fields = vars(old)
    return build(
        "SupportVectors",
        kernel=fields.pop("method"),
        points=np.sqrt(fields.pop("vectors")),
        **fields,
    )


def _synthesizer(state: State) -> State:
    """Its runs were all of one short length, with each change starting as the last one ended."""
    splicing = build(
        "SpliceSettings",
        forgotten_share=0.135,
        change_seconds=0.48,
        change_share=0.0,
        fade_frames=3,
        fade_share=0.0,
        run_spread=0.0,
        reuse_penalty=0.15,
        mismatch_noise=0.04,
        seam_side=64,
        loop_seconds=10.0,
    )
    look = build(
        "Look", pixel_aspect=1.0, matrix=6, primaries=2, transfer=2, full_range=False, depth=8
    )
    run_frames = splicing.shortest_change(state["fps_"], int(state["lengths_"].max()))
    return {"splicing_": splicing, "look_": look, "run_frames_": run_frames}


def _video_texture(state: State) -> State:
    return _synthesizer(state) | {"sketch_": state.pop("texture_"), "sketch_step_": 1}


def _unchanged(state: State) -> State:
    return {}


_UPGRADES: dict[str, Callable[[State], State]] = {
    "BagOfSystems": _bag_of_systems,
    "VideoClassifier": _classifier,
    "VideoAnnotator": _annotator,
    "VideoClustering": _clustering,
    "VideoIndex": _index,
    "AVDLClassifier": _avdl_classifier,
    "MartinClassifier": _martin_classifier,
    "VideoTexture": _video_texture,
    "AVDL": _synthesizer,
    **dict.fromkeys(("Hierarchy", "NaiveBayes"), _unchanged),
}
_PARTS: dict[str, Callable[[Any], Any]] = {
    "DynamicTexture": lambda old: build(
        "DynamicTexture", **vars(old), channel_names=None, tried=None
    ),
    "Mixture": lambda old: build("Mixture", **vars(old), channel_names=None),
    "Fit": lambda old: build("Fit", **vars(old), tried=None),
    "PatchExtractor": lambda old: build(
        "PatchExtractor",
        **vars(old),
        relative_motion=1e-4,
        contrast_floor=1 / 128,
        level="peak",
        gray=False,
        time_factor=1,
    ),
    "VideoReader": lambda old: build("VideoReader", **vars(old), channel=None, series=None),
    "Ridge": _ridge,
    "Neighbours": _neighbours,
    "SupportVectors": _support_vectors,
    "Recipe": _recipe,
    # These two live on only inside the estimators that held them.
    "Intake": lambda old: old,
    "TagModels": lambda old: old,
}
