"""Trains on a folder with a subfolder for each class, and reports how well that works.

python examples/classify_folder.py [FOLDER]     # without one, it simulates a folder
"""

import sys
from pathlib import Path

import dtcore
from dtcore.datasets import make_clips
from dtcore.video.labels import read_collection

if len(sys.argv) > 1:
    folder = Path(sys.argv[1])
else:
    folder = Path("simulated-clips")
    for i, (clip, kind) in enumerate(zip(*make_clips(3, random_state=0), strict=True)):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        dtcore.write_video(folder / kind / f"{i}.mp4", clip)

clips = read_collection(folder)
model = dtcore.VideoClassifier(random_state=0)
result = dtcore.evaluate(model, clips.files, clips.labels, folds=3)
print(f"{result.accuracy:.0%} of {len(clips)} clips are right")
for i in result.mistakes:
    print(f"{clips.files[i]} is {result.truth[i]}, but was taken for {result.predictions[i]}")
