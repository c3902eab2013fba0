"""A file whose parts are each valid, but do not fit together, is refused as it is opened."""

import json
from zipfile import ZipFile

import pytest
from format_v2.freeze import MODELS

import dtcore


def wider_patches(detector):
    view = detector["describer_"]["kind"][1]["view"]["kind"][1]
    view["patches"]["kind"][1]["size"]["tuple"][2] += 1  # which leaves the grid as it is


def test_an_anomaly_detectors_textures_must_be_as_wide_as_its_patches(tmp_path):
    dtcore.save(MODELS["anomaly_detector"](), tmp_path / "good.dtm")
    with ZipFile(tmp_path / "good.dtm") as good, ZipFile(tmp_path / "bad.dtm", "w") as bad:
        manifest = json.loads(good.read("manifest.json"))
        wider_patches(manifest["model"]["kind"][1])
        bad.writestr("manifest.json", json.dumps(manifest))
        for member in good.namelist()[1:]:
            bad.writestr(member, good.read(member))
    with pytest.raises(ValueError, match=r"describer_ must be .* fit the rest"):
        dtcore.load(tmp_path / "bad.dtm")
