"""Cytoscape's SIF: each line is a node alone, or a source, a relation and one or more targets."""

from __future__ import annotations

from hoplens.data.id_columns import parsed_ids
from hoplens.errors import InputError, shown
from hoplens.graph.edges import number_edges
from hoplens.io.edge_source import Contents, Request
from hoplens.io.source import Source


def read(source: Source, request: Request) -> Contents:
    with source.reading(), source.text() as stream:
        text = stream.read()
    separator = "\t" if "\t" in text else None
    names, pairs = [], []
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise InputError(f"{source.name}, line {number}: a relation has no target: {shown(line)}")
        names += cells[:1]
        pairs += [end for target in cells[2:] for end in (cells[0], target)]
    ids = parsed_ids(pairs + names, source.name)
    return Contents(number_edges(ids[: len(pairs) : 2], ids[1 : len(pairs) : 2], sorted(set(ids.tolist()))))
