import hashlib
import inspect
import json
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

import dtcore
from dtcore import VideoReader
from dtcore.storage import load, save, storable
from dtcore.storage.schema import SCHEMAS


@storable
@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    width: float = field(init=False)

    def __post_init__(self):
        if self.low > self.high:
            raise ValueError("low is above high")
        vars(self)["width"] = self.high - self.low


@storable
class Averager(BaseEstimator):
    def __init__(self, inner=None):
        self.inner = inner

    def fit(self, X):
        self.mean_, self._count_, self.scratch = np.mean(X, 0), len(X), object()
        return self


@storable
@dataclass
class Letters:
    letters: set

    def __stored__(self):
        return {"text": "".join(self.letters)}

    @classmethod
    def __restore__(cls, state):
        return cls(set(state["text"]))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.dtc"


def copied(value, path):
    save(value, path)
    return load(path)


def forge(path, tree, data=b"", version=1):
    """Writes a file by the layout of format 1, with a correct checksum."""
    text = tree if isinstance(tree, bytes) else json.dumps(tree).encode()
    body = b"\x89DTCORE\n" + struct.pack("<IQ", version, len(text)) + text + data
    path.write_bytes(body + hashlib.sha256(body).digest())


def test_plain_values_keep_their_types(path):
    value = {
        1: [None, True, 2**80, 0.1, -0.0, float("inf"), float("nan"), "é\0"],
        "1": (range(2, 9, 3), Path("a/b"), (), {"tuple": []}, Interval(1, 2.5)),
        "scalars": [np.float32(1.5), np.float64(2), np.int8(3), np.True_, np.str_("x")],
    }
    assert repr(copied(value, path)) == repr(value)
    assert copied(Letters({"a", "b"}), path) == Letters({"a", "b"})


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f2", "f8", "c16", "U5", object])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[::-1, ::2], np.s_[:0], np.s_[1, 1, ...]], ids=str)
def test_arrays_are_exact(path, dtype, part):
    array = np.arange(12).reshape(3, 4).T.astype(dtype)[part]
    back = copied(array, path)
    assert_array_equal(back, array, strict=True)
    assert back.flags.writeable and back.flags.aligned


@pytest.mark.parametrize("wrap", [np.random.Generator, np.random.RandomState])
@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "Philox", "SFC64"])
def test_random_states_carry_on(path, wrap, bits):
    rng = wrap(getattr(np.random, bits)(0))
    rng.standard_normal(3)
    assert_array_equal(copied(rng, path).standard_normal(5), rng.standard_normal(5))


def test_estimators_keep_parameters_and_what_they_learned(path):
    frozen = FrozenEstimator(Averager(Averager()).fit([[1.0], [3.0]]))
    back = copied(Averager(frozen).fit([[5.0]]), path)
    assert vars(back).keys() == {"inner", "mean_", "_count_"}
    assert isinstance(back.inner, FrozenEstimator)
    assert (back.mean_, back.inner.mean_, back.inner._count_) == (5, 2, 2)
    assert vars(back.inner.estimator.inner) == {"inner": None}


def test_what_cannot_be_saved_says_why(path):
    cycle = []
    cycle.append(cycle)
    for value, message in [
        (Averager(), "not fitted"),
        (FrozenEstimator(Averager()), "not fitted"),
        ([print], "builtin_function"),
        (np.zeros(1, "M8[s]"), "numbers, booleans or text"),
        (cycle, "nested"),
        (path, "model first"),
    ]:
        with pytest.raises(ValueError, match=message):
            save(value, path)
    assert not path.exists()


def test_a_fresh_process_finds_the_class_without_heavy_imports(path):
    save(VideoReader(start=7), path)
    script = (
        "import sys, dtcore; assert dtcore.load(sys.argv[1]).start == 7;"
        "assert not {'av', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_the_layout_of_format_1_loads(path):
    forge(
        path,
        {"tuple": [{"array": ["<u2", [2]]}, {"scalar": {"array": ["|i1", []]}}]},
        b"1\0\0\1\xff",
    )
    assert repr(load(path)) == repr((np.array([49, 256], np.uint16), np.int8(-1)))


def test_every_cut_and_every_changed_byte_is_refused(path):
    save([Interval(0, 1), np.arange(3)], path)
    whole = path.read_bytes()
    for i in range(len(whole)):
        for bad in (whole[:i], whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :], whole + b"\0"):
            path.write_bytes(bad)
            with pytest.raises(ValueError, match=r"model\.dtc"):
                load(path)


def test_a_false_version_of_format_1_is_named(path):
    forge(path, None, version=2)
    with pytest.raises(ValueError, match=r"model\.dtc.*claims version 2"):
        load(path)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"array": ["<f8", [10**6, 10**6]]}, "larger than the file"),
        ({"array": ["<f8", [-1]]}, "shape"),
        ({"array": ["<f8", [10**12, 0]]}, "shape"),
        ({"array": ["<U0", [10**12]]}, "U0"),
        ({"array": ["|O8", [1]]}, "O8"),
        ([{"array": ["<f8", [1]]}] * 2, "larger than the file"),
        (None, "no array"),
        ({"range": [0, 10**30, 1]}, "range"),
        ({"object": ["this", {}]}, "no storable class"),
        ({"object": ["save", {}]}, "no storable class"),
        ({"object": ["Interval", {"low": 2, "high": 1}]}, "low is above high"),
        ({"object": ["Averager", {"__dict__": None}]}, "__dict__"),
        ({"pickle": ""}, "unknown kind"),
        (b"[" * 100 + b"]" * 100, "nested"),
        pytest.param(b"[" * 100_000, "recursion", id="unclosed"),
    ],
)
def test_a_false_tree_is_refused_despite_its_checksum(path, tree, message):
    forge(path, tree, bytes(8))
    with pytest.raises(ValueError, match=rf"model\.dtc.*{message}"):
        load(path)
    assert "this" not in sys.modules


def repack(path, change, compression=zipfile.ZIP_STORED):
    """Lets `change` edit the manifest and the other members, as someone with a zip tool might."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in ({"manifest.json": json.dumps(manifest)} | members).items():
            archive.writestr(name, content)


def test_the_file_is_a_zip_that_numpy_reads(path):
    save({"a": np.arange(3.0)}, path)
    with np.load(path) as members:
        manifest = json.loads(members["manifest.json"])
        assert_array_equal(members["0"], np.arange(3.0))
    assert manifest == {
        "format": "dtcore model",
        "version": 2,
        "written_by": dtcore.__version__,
        "model": {"dict": [["a", {"array": "0.npy"}]]},
    }
    repack(path, lambda *_: None)
    assert_array_equal(load(path)["a"], np.arange(3.0))


def header(descr, shape):
    text = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + bytes(8)


@pytest.mark.parametrize(
    ("manifest", "members", "message"),
    [
        ({"version": 3, "written_by": "9.1"}, {}, "format version 3, from dtcore 9.1"),
        ({"format": "other"}, {}, "not a dtcore model"),
        ({"model": [{"array": "0.npy"}] * 2}, {}, "used twice"),
        ({"model": None}, {}, "0.npy belongs to no model"),
        ({"model": {"kind": ["os.system", {}]}}, {}, "knows no kind"),
        ({"model": {"kind": ["VideoReader", {"cache": "/"}]}}, {}, "no field 'cache'"),
        ({}, {"0.npy": header("<f8", (10**6, 10**6))}, "larger than the file"),
        ({}, {"0.npy": header("<f8", (10**12, 0))}, "shape"),
        ({}, {"0.npy": header("|O", (1,))}, "numbers, booleans or text"),
    ],
)
def test_a_false_zip_is_refused(path, manifest, members, message):
    save(np.zeros(1), path)
    repack(path, lambda *parts: (parts[0].update(manifest), parts[1].update(members)))
    with pytest.raises(ValueError, match=rf"model\.dtc.*{message}"):
        load(path)


def test_members_that_could_swell_and_other_zips_are_refused(path):
    save(np.zeros(10**6), path)
    repack(path, lambda *_: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="without compression"):
        load(path)
    with path.open("wb") as file:
        np.savez(file, a=1)
    with pytest.raises(ValueError, match="not a dtcore model"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.pop("head_"), r"VideoClassifier\.head_ must be"),
        (lambda model: model.update(method=3), r"VideoClassifier\.method must be text"),
        (lambda model: model["head_"]["kind"][1].update(offset="1"), r"Ridge\.offset"),
        (lambda model: model["metric_"]["kind"][1].update(parts=[]), "fit the rest"),
        (lambda model: model.update(head_=[]), r"VideoClassifier\.head_ must be"),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(path, classifier, change, message):
    save(classifier, path)
    repack(path, lambda manifest, _: change(manifest["model"]["kind"][1]))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_run_time_options_are_not_saved_and_a_users_attributes_are(path, train, tmp_path):
    options = {"cache": tmp_path / "private", "n_jobs": 1, "progress": False, "on_error": "skip"}
    model = dtcore.VideoClassifier(dtcore.TextureFeatures(8, **options), **options).fit(*train)
    model.camera_ = "north"
    back = copied(model, path)
    assert b"private" not in path.read_bytes()
    for part in (back, back.features, back.features_):
        assert (part.cache, part.n_jobs, part.progress, part.on_error) == (
            None,
            None,
            None,
            "raise",
        )
    assert back.camera_ == "north"


def test_every_argument_of_every_kind_has_a_place_in_its_schema():
    for kind, schema in SCHEMAS.items():
        arguments = inspect.signature(getattr(import_module(schema.module), kind)).parameters
        unsaved = arguments.keys() - schema.fields.keys()
        assert kind == "Mixture" or unsaved <= {"cache", "n_jobs", "progress", "on_error"}, kind


def test_loading_holds_a_large_array_once(path):
    save(array := np.arange(10**6 + 1.0), path)
    tracemalloc.start()
    try:
        loaded, peak = load(path), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(loaded, array)
    assert peak < 1.5 * array.nbytes
