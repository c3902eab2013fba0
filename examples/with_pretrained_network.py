"""Combines dynamic textures with a pretrained image network, and compares each with the two.

pip install torch transformers
python examples/with_pretrained_network.py DATA     # a folder of classes, or a CSV file

Textures know how things move, and the network knows what they look like. The classifier weighs
the two on recordings that it holds out.
"""

import sys
from functools import cache

import numpy as np
import torch
from sklearn.preprocessing import FunctionTransformer
from transformers import AutoModel

import dtcore
from dtcore.video.labels import read_collection

NETWORK = AutoModel.from_pretrained("facebook/dinov2-small").eval()
MEAN, SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@cache  # every fold asks for every clip
def embedding(path) -> np.ndarray:
    """DINOv2's view of a clip's first, middle and last frames, as a vector of length 1."""
    video = dtcore.read_video(path, gray=False, size=(168, 168))
    frames = (video.frames[[0, len(video) // 2, -1]] / video.white - MEAN) / SPREAD
    with torch.inference_mode():
        pixels = torch.tensor(frames, dtype=torch.float32).permute(0, 3, 1, 2)
        tokens = NETWORK(pixels).last_hidden_state.mean(dim=0)
    vector = torch.cat([tokens[0], tokens[1:].mean(dim=0)]).numpy()
    return vector / np.linalg.norm(vector)


textures = dtcore.TextureFeatures()
network = FunctionTransformer(lambda paths: np.array([embedding(path) for path in paths]))

clips = read_collection(sys.argv[1])
for name, features in {
    "textures": textures,
    "network": network,
    "both": [textures, network],
}.items():
    model = dtcore.VideoClassifier(features)
    result = dtcore.evaluate(model, clips.files, clips.labels, clips.folds, clips.groups)
    print(f"{name}: mean recall {result.scores['recall']:.1%}")
