"""An evaluation on standard output."""

from typing import Any

from dtcore.cli.printing import note, show_facts, show_json, show_table
from dtcore.cli.spreadsheet import show_csv


def show_evaluation(result: Any, collection: Any, as_json: bool, as_csv: bool) -> None:
    tagged = "accuracy" not in result.scores
    per_class = {
        name: {score: values[k] for score, values in result.per_class.items()}
        for k, name in enumerate(result.classes.tolist())
    }
    if as_json:
        summary = {"classes": result.classes, "per_class": per_class, "confusion": result.confusion}
        names = ("mean_recall", "intervals", "grouped", "n_groups", "basis")
        summary = {name: getattr(result, name) for name in names} | summary
        show_json(result.scores | summary | {"clips": _clips(result, collection, "truth")})
    elif as_csv:
        show_csv(_clips(result, collection, "tags" if tagged else "label"))
        note(", ".join(map(" ".join, result.summary().items())) + f". {result.basis}")
    else:
        rows = [(name, *(f"{v:.1%}" for v in each.values())) for name, each in per_class.items()]
        show_table(["tag" if tagged else "class", *result.per_class], rows)
        print()
        count = result.n_tested
        right = f"{count - len(result.mistakes)} of {count}, in {result.n_folds} folds"
        show_facts(result.summary() | {"right": right}, False)
        print(f"\n{result.basis}")


def _clips(result: Any, collection: Any, truth: str) -> list[dict[str, Any]]:
    """A record for each clip that was tested, with its true class or tags under `truth`."""
    columns = {
        "file": collection.files,
        truth: result.truth,
        "prediction": result.predictions,
        "fold": result.folds,
    } | ({"group": collection.groups} if collection.groups else {})
    tested = (i for i, answer in enumerate(result.predictions) if answer is not None)
    return [{name: values[i] for name, values in columns.items()} for i in tested]
