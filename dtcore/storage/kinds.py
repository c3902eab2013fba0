"""What is stored of each of dtcore's own kinds. The same table checks a model as it is read.

It holds every setting that a prediction depends on, and no run-time option. A change to a released
kind needs a new format version, and an upgrade for the files of the old one.
"""

from math import prod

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

# fmt: off
READER, PATCHES, SPEC = part("VideoReader") | NONE, part("PatchExtractor"), part("ReadSpec")
MIXTURE, SIZE = part("Mixture"), sequence(COUNT, 2)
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
define("video.reader.VideoReader", gray=FLAG | WHOLE | NONE, size=SIZE | NONE,
       crop=sequence(WHOLE, 4) | NONE, start=WHOLE, stop=COUNT | NONE, fps=POSITIVE | NONE,
       white=POSITIVE | NONE, channel=WHOLE | TEXT | NONE, series=WHOLE | TEXT | NONE)
define("video.patches.PatchExtractor", size=sequence(COUNT, 3), step=sequence(COUNT, 3),
       min_motion=NUMBER | NONE, motion=TEXT, normalize=TEXT | NONE, max_side=COUNT | NONE,
       relative_motion=NUMBER, contrast_floor=POSITIVE)
define("features.reading.ReadSpec", lambda spec: {"colors": 3 if spec.color else 1},
       reader=READER, color=FLAG, fps=POSITIVE | NONE, max_side=COUNT | NONE, peak=POSITIVE)

# Features
DESCRIPTOR = part(
    define("features.descriptors.Count"),
    define("features.descriptors.Contrast", name=choice("motion", "detail"), n_bins=COUNT,
           weight=POSITIVE, lowest=POSITIVE, octaves=POSITIVE),
    define("features.descriptors.Brightness", n_bins=COUNT, weight=POSITIVE),
    define("features.descriptors.Hue", lambda _: {"colors": 3}, name=TEXT, mix=sequence(NUMBER, 3),
           n_bins=COUNT, weight=POSITIVE, darkest=POSITIVE),
)
define("features.scoring.PatchBudget", at_start=NUMBER, least=POSITIVE)
define("features.scoring.PatchScorer",
       lambda s: {"textures": len(s.textures),
                  "colors": s.textures.stack.m / prod(s.patches.size[1:])},
       patches=PATCHES, textures=MIXTURE, budget=part("PatchBudget") | NONE,
       inverse_temperature=POSITIVE, exact=FLAG)
define("features.histograms.HistogramEncoder",
       lambda e: {"features": len(e.idf) * sum(each.n_bins for each in e.descriptors)},
       spec=SPEC, scorer=part("PatchScorer"), descriptors=sequence(DESCRIPTOR),
       idf=floats("textures"), square_root=FLAG)
define("features.clip_models.ClipModelConfig", patches=PATCHES, n_components=COUNT, n_states=COUNT,
       seed=WHOLE, n_patches=COUNT, floor=POSITIVE, tolerance=POSITIVE)
define("features.excerpts.Excerpts", spec=SPEC, n_frames=COUNT, most=COUNT)
CODEBOOK = ON_CLIPS | {
    "n_codewords": COUNT | NONE, "n_states": COUNT, "n_video_components": COUNT, "counts": TEXT,
    "patches": PATCHES | NONE, "weighting": TEXT, "encoder_": part("HistogramEncoder"),
}
FEATURES = having("transform") | part(
    define("features.transformers.TextureFeatures", **CODEBOOK),
    define("features.transformers.BagOfSystems", **CODEBOOK),
    define("features.likelihoods.TagLikelihoods", lambda e: {"features": len(e.weights)},
           spec=SPEC, scorer=part("PatchScorer"), weights=floats("outputs textures")),
    define("features.likelihoods.ClusterLikelihoods", lambda e: {"features": len(e.clusters)},
           spec=SPEC, config=part("ClipModelConfig"), clusters=MIXTURE, n_virtual=POSITIVE),
)

# Heads
HEAD = having("scores") | part(
    define("recognition.heads.head.Identity"),
    define("recognition.heads.ridge.Ridge", centres=floats("N features"), gamma=POSITIVE,
           coefficients=floats("N outputs"), offset=NUMBER),
    define("recognition.heads.neighbours.Neighbours", lambda h: {"outputs": len(set(h.labels))},
           distance=choice("euclidean", "square root", "chi square"), k=COUNT,
           points=floats("N features"), labels=integers("N")),
    define("recognition.heads.neighbours.Gallery", points=floats("outputs features")),
    define("recognition.heads.naive_bayes.NaiveBayes", log_frequencies=floats("outputs features")),
    define("recognition.heads.svm.SupportVectors", lambda h: {"outputs": len(h.coefficients) + 1},
           kernel=choice("csk", "ecs", "int", "bck"), gamma=NUMBER, points=floats("N features"),
           labels=integers("N"), coefficients=floats("c N"), intercepts=floats("p")),
)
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
       kind=choice("histograms", "unit", "plain"), n_features=COUNT)
WITH_FEATURES = ON_CLIPS | {
    "features": ANYTHING, "features_": FEATURES, "metric_": part("Metric"), "head_": HEAD,
}
define("recognition.classifier.VideoClassifier", **WITH_FEATURES, method=TEXT,
       classes_=array("outputs"), calibration_=part("Softmax"))
define("recognition.annotator.VideoAnnotator", **WITH_FEATURES, method=TEXT, n_tag_components=WHOLE,
       tags_=array("outputs"), calibration_=part("Sigmoid", "Softmax"))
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

# Synthesis
SYNTHESIZER = ESTIMATOR | {
    "frames_": array("T H W ...", "biuf"), "lengths_": integers("c"), "fps_": POSITIVE | NONE,
    "white_": POSITIVE,
}
define("synthesis.video_texture.VideoTexture", **SYNTHESIZER, n_states=COUNT | NONE, method=TEXT,
       texture_=part("DynamicTexture"))
define("synthesis.avdl.AVDL", **SYNTHESIZER, n_atoms=COUNT | NONE, l1=NUMBER | NONE, l2=NUMBER,
       gamma=NUMBER | NONE, data_weight=NUMBER | NONE, max_iter=WHOLE, init_iter=WHOLE, solver=TEXT,
       dictionary_=floats("k m"), mean_=floats("m"), transition_=floats("k k"),
       codes_=floats("T k"), history_=floats("i"), l1_=NUMBER, gamma_=NUMBER, e_y_=NUMBER,
       e_x_=NUMBER)
# fmt: on
