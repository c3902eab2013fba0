"""The whole job on simulated clips, in a folder that is left for trying the other commands."""

import hashlib
import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from dtcore.cli.options import Jobs, Seed
from dtcore.cli.printing import show_table

_LEDGER = ".dtcore-demo"  # the hashes of the files that the demo wrote, and so may replace


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", file_okay=False, help="Where to write.")
    ] = Path("dtcore-demo"),
    jobs: Jobs = -1,
    seed: Seed = 0,
) -> None:
    """Train, test, cluster and segment simulated clips, and draw the results."""
    from dtcore.cli import tour
    from dtcore.support.atomic import atomic_write

    ledger = output / _LEDGER
    ours = ledger.read_text("ascii").split() if ledger.exists() else []
    for path in (output / name for name in tour.FILES):
        if path.is_symlink() or (path.exists() and _hash(path) not in ours):
            raise ValueError(f"the demo would replace your {path}; give it another folder with -o")
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        results = tour.run(folder := Path(scratch), jobs, seed)
        with ledger.open("a") as file:
            file.writelines(f"{_hash(folder / name)}\n" for name in tour.FILES)
        for name in tour.FILES:
            (output / name).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(output / name) as draft:
                shutil.copyfile(folder / name, draft)

    show_table(None, results)
    print("\nLook at")
    pictures = {"overview.png": "the results", "report.html": "the same, in motion"}
    show_table(None, [("", output / name, what) for name, what in pictures.items()])
    print("\nThen try")
    steps = [f"cd {shlex.quote(str(output))}", *(f"dtcore {step}" for step in tour.NEXT_STEPS)]
    show_table(None, [("", step) for step in steps])


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
