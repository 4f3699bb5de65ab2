"""Pajek. NetworkX reads one list of vertices and one of arcs, so the file's sections are first merged into those."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hoplens.errors import InputError, shown
from hoplens.io.edge_source import Contents, Request
from hoplens.io.graphs.from_networkx import contents_of, refuse_mixed
from hoplens.io.matrices import check_size
from hoplens.io.source import Source

_VERTEX = re.compile(r'(\d+)(?:\s+(?:"([^"]*)"|(\S+)))?')


def is_pajek(source: Source) -> bool:
    return bool(re.match(rb"(?i)(?:[%#][^\n]*+|/\*[^\n]*+|\*network[^\n]*+|\s)*+\*vertices\s+\d", source.start))


def _arcs(section: str, lines: list[str]) -> Iterator[list[str]]:
    """The source, the target and perhaps the weight of each arc in a section."""
    for row, line in enumerate(lines, 1):
        cells = re.sub(r"^\d+:\s*", "", line).split()  # "2:" is the number of a relation
        if section == "matrix":
            yield from ([str(row), str(column), cell] for column, cell in enumerate(cells, 1) if float(cell))
        elif section.endswith("list"):
            yield from ([cells[0], target] for target in cells[1:])
        else:
            yield [cells[0], cells[1], *(cell for cell in cells[2:3] if not cell[0].isalpha() and cell[0] != "[")]


def read(source: Source, request: Request) -> Contents:
    import networkx

    with source.reading("Pajek"):
        with source.text() as stream:
            sections = re.split(r"(?m)^\s*\*(\w+)(.*)", stream.read())[1:]
        count, first_kind, labels, arcs, kinds, notes = 0, 0, dict[int, str](), list[list[str]](), set[bool](), []
        for name, rest, body in zip(map(str.lower, sections[::3]), sections[1::3], sections[2::3], strict=True):
            lines = [line for line in map(str.strip, body.split("\n")) if line and line[0] != "%"]
            if name == "vertices":
                if count:
                    raise InputError(f"{source.name} is a Pajek project of several parts; save one network alone")
                count, first_kind = (*map(int, rest.split()[:2]), 0)[:2]
                labels = {int(m[1]): m[2] or m[3] or m[1] for m in map(_VERTEX.match, lines) if m}
            elif name in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
                found = list(_arcs(name, lines))
                if name == "matrix" and first_kind:  # its columns are the vertices of the second kind
                    found = [[row, str(int(column) + first_kind), weight] for row, column, weight in found]
                arcs += found
                kinds |= {not name.startswith("edges")} if found else set()
            elif name in ("partition", "vector"):
                notes.append("what follows the network was left alone")
                break
        refuse_mixed(source, kinds, request.options)
        check_size(source, (count,), len(arcs) + len(labels))
        for arc in arcs:
            arc[:2] = (str(int(end)) for end in arc[:2])
            if not all(0 < int(end) <= count for end in arc[:2]):
                raise InputError(f"{source.name}: the arc {shown(' '.join(arc))} names none of the {count:,} vertices")
            arc[2:] = (repr(float(weight)) for weight in arc[2:])  # NetworkX would pass over a bad one
        vertices = [f"{i} {i}" for i in range(1, count + 1)]
        g = networkx.parse_pajek([f"*vertices {count}", *vertices, "*arcs", *map(" ".join, arcs)])
    names = {str(i): labels.get(i, str(i)).strip() for i in range(1, count + 1)}
    if len(set(names.values()) - {""}) == count:
        g = networkx.relabel_nodes(g, names)
    else:
        notes.append("its labels are not all distinct, so the vertices' numbers are the ids")
    return contents_of(source, g, True in kinds, request.options, *notes)
