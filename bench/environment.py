"""The process that benchmarks run in."""

import os
import sys

_PINNED = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NPROC": "1",  # XLA's thread pool
    "JAX_PLATFORMS": "cpu",
}
_REMOVED = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they can hold the peers to slower kernels


def pin() -> None:
    """Restarts Python, if need be, so that every library loads with one thread and its own choice
    of kernels. If `DTCORE_ISA` holds us to AVX2, it holds OpenBLAS to that too."""
    wanted = {name: value for name, value in os.environ.items() if name not in _REMOVED} | _PINNED
    if os.environ.get("DTCORE_ISA") == "avx2":
        wanted["OPENBLAS_CORETYPE"] = "Haswell"
    if wanted != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, wanted)
