"""The command line. Commands import the library when they run, so that `--help` is quick."""

from dtcore.cli.app import main

__all__ = ["main"]
