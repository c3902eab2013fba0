"""The choice of a compiled module at import."""

import os
import subprocess
import sys

import pytest

from dtcore import _native


def loaded(isa):
    code = "from dtcore._native import lds_core; print(lds_core.__name__)"
    environment = os.environ | {"DTCORE_ISA": isa}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("isa", ["", *_native.AVAILABLE])
def test_the_fastest_is_chosen_unless_one_is_named(isa):
    assert loaded(isa).stdout.strip() == f"dtcore._native._core_{isa or _native.AVAILABLE[-1]}"


def test_an_unknown_instruction_set_is_refused():
    error = loaded("mmx").stderr
    assert "DTCORE_ISA is 'mmx'" in error
    assert _native.AVAILABLE[0] in error
