"""What a user would otherwise take: LBP-TOP, or a pretrained network."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from bench.sets import Labelled


def lbp_top(clip: np.ndarray) -> np.ndarray:
    """Square-rooted histograms of uniform patterns on the three families of planes."""
    from skimage.feature import local_binary_pattern

    parts = []
    for axis in range(3):
        planes = np.moveaxis(clip, axis, 0)
        codes = local_binary_pattern(np.vstack(planes), 8, 1, "nri_uniform").reshape(planes.shape)
        inner = codes[:, 1:-1, 1:-1].astype(int)
        parts.append(np.bincount(inner.ravel(), minlength=59) / inner.size)
    return np.sqrt(np.concatenate(parts))


def dinov2(threads: int, size: int = 112) -> Callable[[np.ndarray], np.ndarray]:
    """The mean embedding of three frames, by facebook/dinov2-small."""
    torch, network = _pretrained("facebook/dinov2-small", threads)

    def embed(clip: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            tokens = network(_pictures(clip, 3, size)).last_hidden_state.mean(dim=0)
        return torch.cat([tokens[0], tokens[1:].mean(dim=0)]).numpy()

    return embed


def xclip(threads: int) -> Callable[[np.ndarray], np.ndarray]:
    """The video embedding of eight frames at 224 pixels, by microsoft/xclip-base-patch32."""
    torch, network = _pretrained("microsoft/xclip-base-patch32", threads)

    def embed(clip: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            frames = network.visual_projection(network.vision_model(_pictures(clip, 8, 224))[1])
            return network.mit(frames[None])[1][0].numpy()

    return embed


def unit(embed: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda clip: (vector := embed(clip)) / np.linalg.norm(vector)


def _pretrained(name: str, threads: int) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModel

    torch.set_num_threads(threads)
    return torch, AutoModel.from_pretrained(name).eval()


def _pictures(clip: np.ndarray, count: int, size: int) -> Any:
    """Evenly spaced frames of an 8-bit clip, as the square, standardised RGB that both take."""
    import torch

    frames = clip[np.linspace(0, len(clip) - 1, count).round().astype(int)] / np.float32(255)
    frames = torch.from_numpy(frames.reshape(*frames.shape[:3], -1)).permute(0, 3, 1, 2)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (torch.nn.functional.interpolate(frames, size=size, mode="bicubic") - mean) / spread


def best_accuracy(describe: Callable[[np.ndarray], np.ndarray], data: Labelled) -> float:
    """Of logistic regression and a Gaussian SVM, each tuned on the training clips.

    The better of the two is picked on the test clips, which favours the peer.
    """
    X = np.array([describe(clip) for clip in data.clips], float)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    candidates = [
        (logistic, {"logisticregression__C": [0.1, 1, 10, 100]}),
        (make_pipeline(Normalizer(), SVC()), {"svc__C": [10, 1000], "svc__gamma": [0.3, 3, 30]}),
    ]
    scores = []
    for model, grid in candidates:
        search, right = (
            GridSearchCV(model, grid, cv=StratifiedKFold(2, shuffle=True, random_state=0)),
            0,
        )
        for test in (data.folds == k for k in np.unique(data.folds)):
            right += np.sum(search.fit(X[~test], data.y[~test]).predict(X[test]) == data.y[test])
        scores.append(right / len(X))
    return max(scores)
