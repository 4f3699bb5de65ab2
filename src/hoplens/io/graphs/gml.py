"""GML."""

from __future__ import annotations

import re

from hoplens.io.edge_source import Contents, Request
from hoplens.io.graphs.from_networkx import contents_of, named_by
from hoplens.io.source import Source

_QUOTED = r'("[^"]*")'


def read(source: Source, request: Request) -> Contents:
    import networkx

    with source.reading("GML"):
        with source.text() as stream:
            text = stream.read()
        declared = bool(re.search(r"[\s\[]directed\s+1\s", text))
        text = re.sub(rf"{_QUOTED}|\b(?:directed|multigraph)\s+[01]\b", lambda match: match[1] or "", text)
        # NetworkX takes 5e-01 for the number 5 and an attribute called e.
        text = re.sub(rf"{_QUOTED}|(?<![\w.])(\d+)(?=[eE][-+]?\d)", lambda match: match[1] or match[2] + ".0", text)
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ directed 1 multigraph 1 ", text, count=1)
        g = named_by(networkx.parse_gml(text, label=None), "label")  # NetworkX keeps its names there
    return contents_of(source, g, declared, request.options)
