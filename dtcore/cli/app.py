"""The `dtcore` program: its commands, and one line for whatever goes wrong."""

import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import dtcore
from dtcore.cli import demo, foreground, info, learn, predict, restore, segment, synthesize, watch
from dtcore.cli.options import with_groups
from dtcore.cli.printing import note
from dtcore.video.damage import warning_once

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for panel, commands in {
    "Start here": (demo.demo, info.info),
    "Collections of clips": (
        learn.train,
        predict.predict,
        learn.evaluate,
        learn.cluster,
        learn.add,
    ),
    "A camera": (watch.watch,),
    "One video": (segment.segment, foreground.foreground, synthesize.synthesize, restore.restore),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(with_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dtcore {dtcore.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Recognise, cluster, segment, synthesise and restore video with dynamic textures."""


def main() -> None:
    # The libraries make hundreds of thousands of objects as they load. Searching those for garbage,
    # again and again and then at the exit, would take a third of a short command's time.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Runs a command, and returns its exit status."""

    def fail(message: str, status: int = 1) -> int:
        if "watch" in arguments[:1]:
            message = watch.without_secrets(message, arguments)
        note(f"dtcore: {message}")
        return status

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        program = typer.main.get_command(app)
        with warnings.catch_warnings(), warning_once():
            warnings.showwarning = lambda message, *_: note(f"dtcore: {message}")
            with program.make_context("dtcore", list(arguments) or ["--help"]) as context:
                program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "dtcore")
        return fail(f"{error.format_message().rstrip('.')} (see {path} --help)", error.exit_code)
    except KeyboardInterrupt:
        return fail("interrupted", 130)
    except BrokenPipeError:
        sys.stdout = io.StringIO()  # or Python would fail to flush it again as it exits
        return fail("the output was closed before all of it was written", 141)
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, MemoryError, UserWarning) as error:  # a warning may be made an error
        return fail(str(error) or "out of memory")
    return 0
