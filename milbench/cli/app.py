"""Gathers the commands, and turns bad input into one message and exit status 2.

A command's file imports what is heavy inside its function, so that `--help` answers at once.
"""

import atexit
import gc
import io
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from milbench.errors import InputError

COMMANDS = (
    "run",
    "list",
    "inspect",
    "convert",
    "fit",
    "predict",
    "report",
    "curve",
    "new",
    "check",
    "diff",
    "history",
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command(_name)(import_module(f"milbench.cli.{_name}").command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"milbench {version('milbench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    """Compare multiple-instance learners fairly, and track them across versions."""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    typer.echo(f"Warning: {message}", err=True)


def main() -> None:
    atexit.register(gc.freeze)  # The collection at the exit would take a tenth of a short command's time.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    warnings.showwarning = _show_warning
    sys.path.append(str(Path.cwd()))  # for -l module:Class
    try:
        app(prog_name="milbench")
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
