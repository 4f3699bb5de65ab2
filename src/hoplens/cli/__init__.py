"""The command line: parse, call the library, print. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from hoplens import __version__
from hoplens.cli.convert import convert
from hoplens.cli.diagnose import diagnose
from hoplens.cli.explore import explore
from hoplens.cli.features import features
from hoplens.cli.info import info
from hoplens.cli.predict import evaluate, predict
from hoplens.cli.propagate import propagate
from hoplens.cli.terminal import note
from hoplens.cli.train import train
from hoplens.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (propagate, info, diagnose, features, explore, train, predict, evaluate, convert):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hoplens {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Pass messages on a graph, and see when to stop.

    Try: hoplens propagate --example six-nodes --rounds 4
    """


def main(args: list[str] | None = None) -> None:
    """Run a command. Bad input exits with status 2."""
    try:
        app(args, prog_name="hoplens")
    except InputError as error:
        note(f"error: {error}")
        sys.exit(2)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "distributed"):
            raise
        note(f"error: {error}")
        sys.exit(2)
    except MemoryError as error:
        note(f"error: not enough memory. {error}")
        sys.exit(2)
