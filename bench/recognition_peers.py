"""What a user would otherwise take: LBP-TOP, or a pretrained image network."""

from collections.abc import Callable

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


def dinov2(threads: int) -> Callable[[np.ndarray], np.ndarray]:
    """The mean embedding of three frames at 112 pixels, by facebook/dinov2-small."""
    import torch
    from transformers import AutoModel

    torch.set_num_threads(threads)
    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    def embed(clip: np.ndarray) -> np.ndarray:
        frames = torch.from_numpy(clip[[0, len(clip) // 2, -1], None] / np.float32(255))
        frames = torch.nn.functional.interpolate(frames, size=112, mode="bicubic")
        with torch.inference_mode():
            tokens = network((frames - mean) / spread).last_hidden_state.mean(dim=0)
        return torch.cat([tokens[0], tokens[1:].mean(dim=0)]).numpy()

    return embed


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
