import sys
from importlib import import_module

import numpy as np
import pytest

from dtcore import _native


@pytest.fixture(scope="module", params=_native.AVAILABLE)
def core(request):
    """Runs dtcore.lds on each instruction set in turn."""
    module = import_module(f"dtcore._native._core_{request.param}")
    for name in ("em", "hem"):
        import_module(f"dtcore.lds.{name}")
    with pytest.MonkeyPatch.context() as patch:
        for name, user in list(sys.modules.items()):
            if name.startswith("dtcore.lds.") and hasattr(user, "lds_core"):
                patch.setattr(user, "lds_core", module)
        yield module


@pytest.fixture
def rng():
    return np.random.default_rng(0)
