"""Knowing formats that are only numbers, and would pass for a table: METIS, GAL and GWT."""

from __future__ import annotations

import re

from hoplens.io.source import START_BYTES, Source

_PYSAL_HEADER = rb"\s*0 +\d+ +[^\d\s]\S* +[^\d\s]\S*\s*?\n"  # 0, the number of nodes, the shapefile, its id column


def _lines(source: Source) -> tuple[list[list[bytes]], bool]:
    """The cells of the first lines, without comments, and whether those lines are all."""
    is_whole = len(source.start) < START_BYTES
    lines = source.start.splitlines()[: None if is_whole else -1]
    return [line.split() for line in lines if not line.startswith(b"%")], is_whole


def is_gal(source: Source) -> bool:
    """A count of nodes; then for each a line with its id and its number of neighbours, and a line of those."""
    if not re.match(rb"\s*\d+\s*?\n\S+ +\d+\s*?\n|" + _PYSAL_HEADER, source.start):
        return False
    lines = _lines(source)[0][1:41]
    heads, lists = lines[::2], lines[1::2]
    return bool(lists) and all(head[1:] == [b"%d" % len(cells)] for head, cells in zip(heads, lists, strict=False))


def is_gwt(source: Source) -> bool:
    return bool(re.match(_PYSAL_HEADER + rb"\S+ +\S+ +\S+\s", source.start))


def is_metis(source: Source) -> bool:
    """The counts of nodes and edges; then line i lists the neighbours of node i, perhaps with weights."""
    header = re.match(rb"(?:%[^\n]*+\n)*+ *(\d+)[ \t]+(\d+)(?:[ \t]+([01]{1,3})(?:[ \t]+(\d))?)?\s*?\n", source.start)
    if not header:
        return False
    nodes, edges, (sizes, node_weights, edge_weights) = int(header[1]), int(header[2]), (header[3] or b"").zfill(3)
    skipped = (sizes - ord("0")) + (node_weights - ord("0")) * int(header[4] or 1)
    step = 1 + edge_weights - ord("0")
    sample = source.start[header.end() : header.end() + 2000].splitlines()[:-1]
    if len(source.start) == START_BYTES and len({len(line.split()) for line in sample}) == 1 and len(sample) > 20:
        return False  # a long table of even rows
    lines, is_whole = _lines(source)
    lists = [set(cells[skipped::step]) for cells in lines[1 : nodes + 1]]
    if any(lines[nodes + 1 :]) or (is_whole and sum(map(len, lists)) != 2 * edges):
        return False
    known = {b"%d" % (i + 1): neighbours for i, neighbours in enumerate(lists)}
    mutual = [node in known[other] for node, neighbours in known.items() for other in neighbours if other in known]
    return bool(mutual) and all(mutual) and not any(node in known[node] for node in known)
