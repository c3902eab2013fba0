"""Models saved in format version 2 open in every later release, and answer as they did."""

import json
from zipfile import ZipFile

import numpy as np
import pytest
from format_v2.freeze import FOLDER, MODELS, answers
from numpy.testing import assert_allclose

import dtcore
from dtcore.storage.schema import SCHEMAS

NAMES = sorted({*MODELS, *(path.stem for path in FOLDER.glob("*.dtm"))})
REMEDY = "add it to MODELS in tests/format_v2/freeze.py, and run that"


def contents(path):
    """A file's tree, with each array's bytes in place of its name, and the kinds in it."""
    kinds = set()

    def expand(node):
        kinds.update(node.get("kind", [])[:1] if node.keys() == {"kind"} else [])
        return archive.read(node["array"]) if node.keys() == {"array"} else node

    with ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"), object_hook=expand)
    assert manifest["version"] == 2
    return manifest["model"], kinds


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_opens_whole_and_answers_as_it_did(name, tmp_path):
    model = dtcore.load(path := FOLDER / f"{name}.dtm")
    dtcore.save(model, tmp_path / "again.dtm")
    assert contents(tmp_path / "again.dtm") == contents(path)
    assert model.describe()
    # Patches are scored in float32, whose rounding differs between instruction sets.
    said = answers(model, np.load(FOLDER / "inputs.npz"))
    assert_allclose(said, np.load(path.with_suffix(".npy")), rtol=1e-3, atol=1e-3, equal_nan=False)


def test_every_kind_has_a_saved_model():
    frozen = {kind for path in FOLDER.glob("*.dtm") for kind in contents(path)[1]}
    assert not SCHEMAS.keys() - frozen, REMEDY
