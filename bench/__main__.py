"""Prints our speed beside each peer's, measured in one run, with the answers checked equal."""

import argparse
from importlib import import_module
from pathlib import Path

from bench.environment import pin
from bench.timing import Row

SUITES = ("scoring", "fitting", "hem", "smoothing", "threads", "sparse", "scale", "jobs")


def line(row: Row) -> str:
    target = "" if row.target is None else f"{row.target:.3g}x {'met' if row.met else '**MISSED**'}"
    times = f"{1e3 * row.ours_seconds:,.1f} | {1e3 * row.peer_seconds:,.1f}"
    return f"| {row.work} | {row.peer} | {times} | {row.ratio:.2f}x | {target} |"


def summary(rows: list[Row]) -> str:
    """How many targets were met, and a line for each that was not."""
    aimed = [row for row in rows if row.target is not None]
    missed = [
        f"- MISSED: {row.work}, against {row.peer}: {row.ratio:.2f}x, not {row.target:.3g}x"
        for row in aimed
        if not row.met
    ]
    return "\n".join([f"{len(aimed) - len(missed)} of {len(aimed)} targets were met.", *missed])


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 0.8 + 0.25 * len(rows)), layout="constrained")
    ax, places = figure.subplots(), range(len(rows))
    bars = ax.barh(places, [row.ratio for row in rows], color="#3b78b4")
    ax.bar_label(bars, [f"{row.ratio:.1f}x {row.peer}" for row in rows], padding=3, fontsize=8)
    ax.set_yticks(places, [row.work for row in rows], fontsize=8)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel="times as fast as the peer", ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlim(0.5, 8 * max(row.ratio for row in rows))
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with clips/; simulated clips without")
    parser.add_argument("--only", action="append", choices=SUITES, help="may be repeated")
    parser.add_argument("--chart", type=Path, help="draw the ratios into this image file")
    options = parser.parse_args()
    if options.data and not (options.data / "clips").is_dir():
        parser.error(f"{options.data} has no folder named clips")
    pin()
    print("| Work | Against | Ours, ms | Theirs, ms | Ratio | Target |\n|---|---|--:|--:|--:|---|")
    rows, failed = [], False
    for suite in options.only or SUITES:
        try:
            for row in import_module(f"bench.{suite}").rows(options.data):
                rows.append(row)
                print(line(row), flush=True)
        except ModuleNotFoundError as error:
            print(f"| {suite} | needs {error.name}: pip install '.[bench]' | | | | |")
        except AssertionError as error:
            failed = True
            print(f"| {suite} | WRONG ANSWER: {' '.join(str(error).split())} | | | | |")
    print(f"\n{summary(rows)}")
    if options.chart and rows:
        draw(rows, options.chart)
    raise SystemExit(int(failed))


if __name__ == "__main__":
    main()
