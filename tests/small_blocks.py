"""Small videos, and the patches of one that fit in a single block."""

import numpy as np

from dtcore.video.patches import Scale, patch_blocks
from dtcore.video.source import open_video


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def only_block(video, patches, budget=None):
    with open_video(video).open() as stream:
        ((block,),) = patch_blocks([Scale(patches, budget)], stream)
    return block
