"""hoplens explore"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from hoplens.cli.inputs import Aggregate, IncludeSelf, InputFlags, KeepKnown, Restart, with_inputs
from hoplens.cli.terminal import note


@with_inputs
def explore(
    inputs: InputFlags,
    aggregate: Aggregate = "mean",
    restart: Restart = 0.0,
    include_self: IncludeSelf = True,
    keep_known: KeepKnown = False,
    port: Annotated[int, Option(metavar="N", help="The port on 127.0.0.1; 0 picks a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    save: Annotated[
        str | None, Option(metavar="PAGE.html", help="Write one file that needs no server, and exit.")
    ] = None,
) -> None:
    """Open a page that passes messages round by round, on an example or on your own graph."""
    from hoplens.engine.rule import checked_rule
    from hoplens.explorer.explore import open_session, save_page, serve
    from hoplens.explorer.subject import Subject

    rule, path = checked_rule(aggregate, restart, include_self, keep_known), inputs.output(save, ".html")
    if inputs == InputFlags():
        inputs.example = "six-nodes"
    dataset = inputs.load(keep_text=True)
    session = open_session(inputs.example or Subject(Path(inputs.edges or "").name, dataset), rule, bool(path))
    if path:
        save_page(session, path)
        note(f"wrote {path}")
    else:
        note("Ctrl-C stops the explorer")
        serve(session, port, browser)
