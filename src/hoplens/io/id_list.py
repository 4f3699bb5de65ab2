"""A list of nodes, as --only takes it."""

from __future__ import annotations

import os

from hoplens.data.id_columns import gathered, id_piece, parsed_ids
from hoplens.graph.ids import Ids, as_ids
from hoplens.io.matrices import read_matrix
from hoplens.io.source import Source
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.table import open_table


def read_id_list(text: str, encoding: str) -> Ids:
    """The ids in a .npy vector, in a table's column `id` or else its first, or in the text itself: a,b,c."""
    if not os.path.exists(text):
        return parsed_ids(text.split(","), "--only")
    source = Source(text, encoding=encoding)
    if source.format == "npy":
        return as_ids(read_matrix(source), source.name)
    # Only the name `id` makes a header here, so that no id is dropped for looking like one.
    with open_table(source, Expectation(1, is_id=lambda cell: True), None, None) as table:
        column = table.optional_column(None, "id")
        if column is None:  # an unnamed first column is a row index
            column = int(not table.names[0] and len(table.names) > 1)
        return gathered(list(table.map(lambda batch: id_piece(batch.columns[column], "the id", batch.place))))
