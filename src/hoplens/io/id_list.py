"""A list of nodes, as --only takes it."""

from __future__ import annotations

import os

from hoplens.data.id_columns import gathered, id_chunk, parsed_ids
from hoplens.graph.ids import Ids, as_ids
from hoplens.io.feature_file import read_features
from hoplens.io.formats import format_of
from hoplens.io.inputs import open_table
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.header import Expectation


def read_id_list(text: str, encoding: str) -> Ids:
    """The ids in a .npy vector, in a table's column `id` or else its first, or in the text itself: a,b,c."""
    if not os.path.exists(text):
        return parsed_ids(text.split(","), "`only=`")
    source = Source(text, encoding=encoding)
    if format_of(source).matrix is not None:
        return as_ids(read_features(source)[0], source.name)
    # Only the name `id` makes a header here, so that no id is dropped for looking like one.
    table = open_table(source, Expectation(1, is_id=lambda cell: True), ReadOptions())
    found = table.optional_column(None, "id")
    has_row_index = not table.names[0] and len(table.names) > 1
    column = (1 if has_row_index else 0) if found is None else found
    return gathered(list(table.map(lambda batch: id_chunk(batch.columns[column], "the id", batch.place))))
