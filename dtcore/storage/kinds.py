"""What is stored of each of dtcore's own kinds. The same table checks a model as it is read.

It holds every setting that a prediction depends on, and no run-time option. A change to a released
kind needs a new format version, and an upgrade for the files of the old one.
"""

from math import prod
from typing import Any

from dtcore.storage.schema import (
    ANYTHING,
    COUNT,
    FLAG,
    NONE,
    NUMBER,
    POSITIVE,
    TEXT,
    WHOLE,
    array,
    choice,
    define,
    floats,
    having,
    integers,
    part,
    sequence,
)  # fmt: skip


def _scorer_sizes(scorer: Any) -> dict[str, float]:
    depth = scorer.textures.stack.m / prod(scorer.patches.size[1:])
    is_grey = scorer.patches.gray and depth == 1  # which frames of any colours can give
    return {"textures": len(scorer.textures)} | ({} if is_grey else {"colors": depth})


# fmt: off
READER, PATCHES, SPEC = part("VideoReader") | NONE, part("PatchExtractor"), part("ReadSpec")
MIXTURE, SIZE, BUDGET = part("Mixture"), sequence(COUNT, 2), part("PatchBudget") | NONE
ESTIMATOR = {"reader": READER, "random_state": ANYTHING}
ON_CLIPS = ESTIMATOR | {"skipped_": integers("s")}

# Sequences
NAMES = sequence(TEXT, "m") | NONE
define("lds.texture.DynamicTexture", A=floats("n n"), C=floats("m n"), Q=floats("n n"),
       r=POSITIVE | floats("m"), mu=floats("n"), S=floats("n n"), mean=floats("m"),
       channel_names=NAMES, tried=ANYTHING)
define("lds.mixture.Mixture", A=floats("K n n"), C=floats("K m n"), Q=floats("K n n"),
       r=floats("K") | floats("K m"), mu=floats("K n"), S=floats("K n n"), mean=floats("K m"),
       weights=floats("K"), n_states=integers("K"), channel_names=NAMES)
define("lds.em_solver.Fit", mixture=MIXTURE, labels=integers("N"), history=floats("i"),
       converged=FLAG, bic=ANYTHING, tried=ANYTHING)
define("lds.hierarchy.Hierarchy", mixtures=sequence(MIXTURE), labels=integers("L N"),
       parents=sequence(integers("...")))

# Reading
define("video.reader.VideoReader", gray=FLAG | WHOLE | NONE | choice("auto"), size=SIZE | NONE,
       crop=sequence(WHOLE, 4) | NONE, start=WHOLE, stop=COUNT | NONE, fps=POSITIVE | NONE,
       white=POSITIVE | NONE, channel=WHOLE | TEXT | NONE, series=WHOLE | TEXT | NONE)
define("video.patches.PatchExtractor", size=sequence(COUNT, 3), step=sequence(COUNT, 3),
       min_motion=NUMBER | NONE, motion=TEXT, normalize=TEXT | NONE, max_side=COUNT | NONE,
       relative_motion=NUMBER, contrast_floor=POSITIVE, level=TEXT, gray=FLAG | WHOLE,
       time_factor=COUNT)
define("video.patches.PatchBudget", first=POSITIVE, half_life=POSITIVE, least=POSITIVE,
       motion_power=NUMBER)
define("features.reading.ReadSpec", lambda spec: {"colors": 3 if spec.color else 1},
       reader=READER, color=FLAG, fps=POSITIVE | NONE, max_side=COUNT | NONE, peak=POSITIVE | NONE,
       trim_bars=FLAG, quick_color=FLAG)

# Features
DESCRIPTOR = part(
    define("features.descriptors.Count"),
    define("features.descriptors.Contrast", name=choice("motion", "detail"), n_bins=COUNT,
           weight=POSITIVE, lowest=POSITIVE, octaves=POSITIVE),
    define("features.descriptors.Brightness", n_bins=COUNT, weight=POSITIVE),
    define("features.descriptors.Hue", lambda _: {"colors": 3}, name=TEXT, mix=sequence(NUMBER, 3),
           n_bins=COUNT, weight=POSITIVE, spread=POSITIVE, darkest=POSITIVE),
    define("features.descriptors.HueOfChange", lambda _: {"colors": 3}, name=TEXT,
           mix=sequence(NUMBER, 3), n_bins=COUNT, weight=POSITIVE, spread=POSITIVE, noise=POSITIVE),
    define("features.descriptors.Flow", n_bins=COUNT, weight=POSITIVE),
)
TABLE = part(
    define("features.tables.CodewordTable", descriptors=sequence(DESCRIPTOR),
           idf=floats("textures"), weight=POSITIVE),
    define("features.tables.JointTable", rows=sequence(DESCRIPTOR), columns=sequence(DESCRIPTOR),
           weight=POSITIVE),
)
define("features.scoring.PatchScorer", _scorer_sizes, patches=PATCHES, textures=MIXTURE,
       budget=BUDGET, inverse_temperature=POSITIVE, exact=FLAG, n_lags=COUNT | NONE)
define("features.histograms.ScaleTables", scorer=part("PatchScorer"), tables=sequence(TABLE))
define("features.histograms.HistogramEncoder", lambda e: {"features": sum(e.block_widths)},
       spec=SPEC, scales=sequence(part("ScaleTables").apart("textures")), square_root=FLAG)
define("features.clip_models.ClipModelConfig", patches=PATCHES, n_components=COUNT, n_states=COUNT,
       seed=WHOLE, n_patches=COUNT, budget=BUDGET, floor=POSITIVE, tolerance=POSITIVE,
       max_iter=WHOLE)
define("features.excerpts.Excerpts", spec=SPEC, n_frames=COUNT, most=COUNT, most_gain=POSITIVE)
CODEBOOK = ON_CLIPS | {
    "n_codewords": COUNT | NONE, "n_states": COUNT, "n_video_components": COUNT, "counts": TEXT,
    "patches": PATCHES | NONE, "weighting": TEXT, "encoder_": part("HistogramEncoder"),
}
TRANSFORMER = having("transform") | part(
    define("features.texture_features.TextureFeatures", **CODEBOOK, coarse_sides=ANYTHING),
    define("features.bag_of_systems.BagOfSystems", **CODEBOOK),
    define("features.likelihoods.TagLikelihoods", lambda e: {"features": len(e.weights)},
           spec=SPEC, scorer=part("PatchScorer"), weights=floats("outputs textures")),
    define("features.likelihoods.ClusterLikelihoods", lambda e: {"features": len(e.clusters)},
           spec=SPEC, config=part("ClipModelConfig"), clusters=MIXTURE, n_virtual=POSITIVE),
)

# Heads
HEAD = having("scores") | part(
    define("recognition.heads.head.Identity"),
    define("recognition.heads.ridge.Ridge", lambda h: {"features": sum(h.widths)},
           centres=floats("N features"), widths=sequence(COUNT, "b"),
           gammas=floats("k b"), coefficients=floats("k N outputs"), offset=NUMBER),
    define("recognition.heads.neighbours.Neighbours", lambda h: {"outputs": len(set(h.labels))},
           distance=choice("euclidean", "square root", "chi square"), k=COUNT,
           points=floats("N features"), labels=integers("N")),
    define("recognition.heads.neighbours.Gallery", points=floats("outputs features")),
    define("recognition.heads.naive_bayes.NaiveBayes", log_frequencies=floats("outputs features")),
    define("recognition.heads.svm.SupportVectors", lambda h: {"outputs": len(h.coefficients) + 1},
           kernel=choice("csk", "ecs", "int", "bck"), gamma=NUMBER, points=floats("N features"),
           labels=integers("N"), coefficients=floats("c N"), intercepts=floats("p")),
)
define("recognition.heads.color.Desaturation", targets=integers("features"), tolerance=NUMBER)
define("recognition.heads.color.ByColor", desaturation=part("Desaturation"), color=HEAD | NONE,
       grey=HEAD)
define("recognition.heads.calibration.Softmax", inverse_temperature=POSITIVE)
define("recognition.heads.calibration.Sigmoid", slope=POSITIVE, offset=NUMBER)
define("recognition.heads.dictionaries.Penalties", l1=NUMBER, l2=NUMBER, gamma=NUMBER,
       data_weight=NUMBER)
define("recognition.heads.dictionaries.ClassDictionaries", penalties=part("Penalties"),
       dictionaries=floats("outputs k m"), transitions=floats("outputs k k"))
define("recognition.heads.dictionaries.LeastError", models=part("ClassDictionaries"), size=SIZE)
define("recognition.heads.tiles.TileSettings", side=COUNT, step=COUNT, most_across=COUNT,
       contrast_floor=NUMBER, suspect_flicker=NUMBER, decisive_lead=NUMBER, calm_change=NUMBER)
define("recognition.heads.tiles.TileDiscriminant", models=part("ClassDictionaries"),
       settings=part("TileSettings"), contrast=POSITIVE, flicker=floats("outputs"),
       coefficients=floats("outputs d"), intercepts=floats("outputs"))
define("recognition.heads.martin.NearestTexture", lambda h: {"outputs": h.labels.max() + 1},
       textures=MIXTURE, labels=integers("N"), size=SIZE, n_states=COUNT, seed=WHOLE)

# Estimators on collections
define("recognition.metric.Metric", lambda metric: {"features": metric.n_features},
       parts=sequence(part("MetricPart")))
define("recognition.metric.MetricPart", kind=choice("histograms", "unit", "plain"),
       widths=sequence(COUNT, "b"), shares=sequence(NUMBER, "b"), scale=POSITIVE)
WITH_FEATURES = ON_CLIPS | {
    "features": ANYTHING,
    "features_": TRANSFORMER | sequence(TRANSFORMER.apart("features", "colors")),
    "metric_": part("Metric"), "head_": HEAD | part("ByColor"),
}
THRESHOLDS = floats("outputs") | NONE
define("recognition.classifier.VideoClassifier", **WITH_FEATURES, method=TEXT,
       classes_=array("outputs"), calibration_=part("Softmax"), thresholds_=THRESHOLDS)
define("recognition.annotator.VideoAnnotator", **WITH_FEATURES, method=TEXT, n_tag_components=WHOLE,
       tags_=array("outputs"), calibration_=part("Sigmoid", "Softmax"), thresholds_=THRESHOLDS)
define("recognition.clustering.VideoClustering", **WITH_FEATURES, levels=ANYTHING, method=TEXT,
       hierarchy_=part("Hierarchy"))
define("recognition.index.VideoIndex", **WITH_FEATURES, ids_=sequence(TEXT | WHOLE, "outputs"),
       n_given_=WHOLE)
ON_EXCERPTS = ON_CLIPS | {
    "max_side": COUNT, "features_": part("Excerpts"), "classes_": array("outputs"),
}
define("recognition.excerpt_classifiers.AVDLClassifier", **ON_EXCERPTS, method=TEXT,
       n_atoms=COUNT | NONE, l1=NUMBER | NONE, head_=part("TileDiscriminant", "LeastError"))
define("recognition.excerpt_classifiers.MartinClassifier", **ON_EXCERPTS, n_states=COUNT,
       head_=part("NearestTexture"))

# Monitoring
define("monitoring.anomaly_view.SceneView", lambda view: {"pixels": prod(view.patches.size[1:])},
       patches=PATCHES, size=SIZE, fps=POSITIVE | NONE)
define("monitoring.anomaly_cells.CellDescriber",
       lambda d: {"rows": d.grid[0], "columns": d.grid[1], "values": 2 * len(d.textures) + 1,
                  "deviations": 2 * len(d.textures) + 2, "pixels": d.textures.stack.m},
       view=part("SceneView"), textures=MIXTURE, faint=POSITIVE, strong=POSITIVE,
       usual_fit=NUMBER, cell=COUNT, blur=POSITIVE, n_pooled=COUNT, look_ahead=POSITIVE)
define("monitoring.anomaly_places.Places", filters=floats("rows columns deviations values"),
       offsets=floats("rows columns deviations"))
define("monitoring.anomaly_places.CueScales", lambda _: {"cues": 3}, tops=floats("cues"),
       powers=floats("cues"))
define("monitoring.anomalies.AnomalyDetector", **ON_CLIPS, spec_=SPEC,
       describer_=part("CellDescriber"), places_=part("Places"), scales_=part("CueScales"),
       threshold_=NUMBER)

# Synthesis
define("video.look.Look", pixel_aspect=POSITIVE, matrix=WHOLE, primaries=WHOLE, transfer=WHOLE,
       full_range=FLAG, depth=COUNT)
define("synthesis.settings.SpliceSettings", forgotten_share=POSITIVE, change_seconds=POSITIVE,
       change_share=NUMBER, fade_frames=COUNT, fade_share=NUMBER, run_spread=NUMBER,
       reuse_penalty=NUMBER, mismatch_noise=NUMBER, seam_side=COUNT, loop_seconds=POSITIVE)
SYNTHESIZER = ESTIMATOR | {
    "frames_": array("T H W ...", "biuf"), "lengths_": integers("c"), "fps_": POSITIVE | NONE,
    "white_": POSITIVE, "look_": part("Look"), "splicing_": part("SpliceSettings"),
    "run_frames_": COUNT,
}
define("synthesis.video_texture.VideoTexture", **SYNTHESIZER, n_states=COUNT | NONE, method=TEXT,
       sketch_=part("DynamicTexture"), sketch_step_=COUNT)
define("synthesis.avdl.AVDL", **SYNTHESIZER, n_atoms=COUNT | NONE, l1=NUMBER | NONE, l2=NUMBER,
       gamma=NUMBER | NONE, data_weight=NUMBER | NONE, max_iter=WHOLE, init_iter=WHOLE, solver=TEXT,
       dictionary_=floats("k m"), mean_=floats("m"), transition_=floats("k k"),
       codes_=floats("T k"), history_=floats("i"), l1_=NUMBER, gamma_=NUMBER, e_y_=NUMBER,
       e_x_=NUMBER)

# Watching
define("monitoring.background_settings.BackgroundSettings",
       **dict.fromkeys((
           "restless_reach", "cell", "reach", "rim", "rim_reach", "warm_up", "margin",
           "ghost_reach"), COUNT),
       **dict.fromkeys((
           "least_contrast", "brightness_noise", "color_noise", "detail_noise", "color_bleed",
           "match", "first_spread", "drift", "calm_weight", "restless_weight", "penalty", "stir",
           "calm_share", "restless_share", "shade", "tint", "smooth", "rough", "familiar", "excuse",
           "neutral", "vote", "loudest", "outline_blur", "judging_blur", "hole", "rim_share",
           "rim_color", "majority", "final_blur", "patience", "ghost_step", "ghost_rate",
           "stray_haste", "light_change", "new_scene"), POSITIVE))
define("monitoring.background_model.BackgroundModel", settings=part("BackgroundSettings"),
       mixtures=floats("b k p l"), strays=floats("r c n"), scale=NUMBER, level=NUMBER,
       variances=floats("d"), brightness=floats("h w"), astir=floats("h w"), covered=floats("h w"),
       age=WHOLE, lost=WHOLE)
define("monitoring.background.BackgroundSubtractor", history=COUNT, threshold=POSITIVE,
       max_side=COUNT, frame_shape=sequence(COUNT) | NONE, model=part("BackgroundModel") | NONE)
# fmt: on
