"""Starting the explorer."""

from __future__ import annotations

import html
import sys
import webbrowser
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.forms import GraphLike
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, whole_number
from hoplens.explorer.page import MOST_SAVED_NODES, standalone
from hoplens.explorer.server import Server
from hoplens.explorer.session import OWN, Session
from hoplens.explorer.subject import Subject
from hoplens.io.output import checked_output, replacing


class Explorer:
    """A page that a notebook shows inline.

    Attributes:
        address: where it is served; None if it is self-contained.
    """

    def __init__(self, server: Server | None = None, page: str = "") -> None:
        self._server, self._page = server, page
        self.address = server.address if server else None

    def close(self) -> None:
        """Stop the server."""
        if self._server:
            self._server.close()

    def _repr_html_(self) -> str:
        content = f'src="{self.address}"' if self.address else f'srcdoc="{html.escape(self._page)}"'
        return f'<iframe {content} title="hoplens explorer" style="width:100%;height:760px;border:0"></iframe>'

    def __repr__(self) -> str:
        return f"<Explorer at {self.address}>" if self.address else "<Explorer: a self-contained page>"


def open_session(subject: Subject | str, rule: Rule, saved: bool) -> Session:
    """A session that starts on a subject, or on the example of that name."""
    own = None if isinstance(subject, str) else subject
    settings = {"source": OWN if own else subject, **rule.keywords()}
    return Session(own, settings, MOST_SAVED_NODES) if saved else Session(own, settings)


def save_page(session: Session, path: Path) -> str:
    page = standalone(session)
    with replacing(path) as partial:
        partial.write_text(page, "utf-8")
    return page


def serve(session: Session, port: int, browser: bool) -> None:
    """Print the address, and serve until Ctrl-C."""
    server = Server(session, port)
    with suppress(KeyboardInterrupt):
        print(server.address, flush=True)
        if browser:
            webbrowser.open(server.address)
        server.wait()
    server.close()


def _subject(graph: Dataset | GraphLike, x: Any, labels: Any, split: Any) -> Subject:
    data = as_dataset(graph, x, labels, split)
    if not data.targets and split is not None:
        raise InputError("`split=` has no effect without labels")
    return Subject("your graph", replace(data, order=None), respell=str)


def explore(
    graph: Dataset | GraphLike | None = None,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    *,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    port: int = 0,
    browser: bool = True,
    block: bool | None = None,
    standalone_page: bool = False,
    save: str | PathLike[str] | None = None,
) -> Explorer | None:
    """Open the explorer on a graph, or on six-nodes.

    In a script it opens a browser and serves until Ctrl-C. In a notebook it returns the page, to be shown inline.

    Args:
        graph: a `Dataset`; or the graph, a PyG `Data` or an `AnnData`; by default six-nodes.
        x: the features; a table may hold text too.
        labels: classes or numbers, as for `fit`.
        split: the training, validation and test nodes, as for `fit`.
        aggregate: how a node joins its messages, as for `propagate`.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.
        port: on 127.0.0.1; 0 picks a free one.
        browser: whether to open one.
        block: whether to serve until Ctrl-C; by default, unless in a notebook.
        standalone_page: return a page that needs no server, for a notebook that runs on another machine.
        save: write that page to this .html file.

    Returns:
        The page, or None once Ctrl-C has ended the serving.
    """
    if graph is None and (x is not None or labels is not None):
        raise InputError("x and labels need a graph")
    rule, saved = checked_rule(aggregate, restart, include_self, keep_known), standalone_page or save is not None
    session = open_session("six-nodes" if graph is None else _subject(graph, x, labels, split), rule, saved)
    if saved:
        return Explorer(
            page=standalone(session) if save is None else save_page(session, checked_output(save, (), [".html"]))
        )
    if block is False or (block is None and "ipykernel" in sys.modules):
        return Explorer(Server(session, whole_number(port, "port")))
    serve(session, whole_number(port, "port"), browser)
    return None
