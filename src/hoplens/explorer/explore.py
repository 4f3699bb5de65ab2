"""Starting the explorer."""

from __future__ import annotations

import html
import sys
import webbrowser
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.dataset import Dataset
from hoplens.data.features import optional_features
from hoplens.data.forms import GraphLike
from hoplens.data.supervision import own_columns, supervision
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


def _subject(graph: Any, x: Any, labels: Any, split: Any) -> Subject:
    graph, x = unpacked(graph, x)
    features = optional_features(graph, x, own_columns(labels, split))
    if labels is None and split is not None:
        raise InputError("`split=` has no effect without labels")
    cells = parts = None
    if labels is not None:
        known = supervision(ByNode(features, x), labels, split, task=None, seed=0)
        names = known.targets.tolist() if known.classes is None else [[*known.classes, None][i] for i in known.targets]
        cells = np.array([None if name is None or name != name else str(name) for name in names], object)
        if split is not None:
            parts = np.full(len(cells), None, object)
            parts[known.train], parts[known.validation], parts[known.test] = "train", "val", "test"
    values = features.values if features.values.shape[1] else None
    dataset = Dataset(features.graph, values, features.column_names(), cells, parts, dict(features.texts))
    return Subject("your graph", dataset, respell=str)


def explore(
    graph: GraphLike | None = None,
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
        graph: the graph, a PyG `Data` or an `AnnData`; by default six-nodes.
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
