"""Picks the compiled core for this CPU. `DTCORE_ISA=baseline|avx2|avx512` overrides the choice."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

# Python started in a checkout imports these sources, while `pip install .` put the compiled
# modules with the installed copy.
__path__ = [*__path__, *(str(Path(entry, "dtcore", "_native")) for entry in sys.path)]

if find_spec(f"{__name__}._cpu") is None:
    raise ImportError("dtcore's C++ core is not built: run `pip install .` in the checkout")

#: The instruction sets that this CPU runs and that were built, fastest last.
AVAILABLE = [
    isa
    for isa in ("baseline", "avx2", "avx512")[: import_module(f"{__name__}._cpu").level + 1]
    if find_spec(f"{__name__}._core_{isa}")
]
ISA = os.environ.get("DTCORE_ISA") or AVAILABLE[-1]
if ISA not in AVAILABLE:
    raise ImportError(f"DTCORE_ISA is {ISA!r}, but this CPU and build offer {', '.join(AVAILABLE)}")

# One module holds every part; these names give each its own type stub.
if TYPE_CHECKING:
    from dtcore._native import (
        background_core,
        lds_core,
        patches_core,
        restoration_core,
        sparse_core,
    )
else:
    _core = import_module(f"{__name__}._core_{ISA}")
    background_core = lds_core = patches_core = restoration_core = sparse_core = _core

__all__ = [
    "AVAILABLE",
    "ISA",
    "background_core",
    "lds_core",
    "patches_core",
    "restoration_core",
    "sparse_core",
]
