"""The registry of formats: how to know each, what reads it, and which options it takes.

A new format is one record here, and its function.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hoplens.errors import InputError
from hoplens.io import matrices
from hoplens.io.edge_source import Contents, Request
from hoplens.io.graphs import foreign, gml, h5ad, json_graph, matlab, pajek, sif, xml_graph
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.store.streamed import read_store
from hoplens.io.tables import parquet, records, sheet, text
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.table import Table
from hoplens.runtime.resources import is_capped, require_memory


@dataclass(frozen=True)
class Format:
    name: str  # as a message says it: "x.png is a PNG image"
    sign: bytes | Callable[[Source], bool] | None = None  # a pattern for its first bytes, or a test
    extensions: tuple[str, ...] = ()  # they count only where no format's sign fits
    edges: Callable[[Source, Request], Contents] | None = None
    table: Callable[[Source, Expectation], Table] | None = None  # a table serves as edges, nodes or features
    matrix: Callable[[Source, ReadOptions], Any] | None = None  # as features
    points: Callable[[Source, ReadOptions], Contents] | None = None  # if its table or matrix does not serve as them
    options: tuple[str, ...] = ()  # of EDGE_OPTIONS, those that it takes
    streams: bool = False  # whether its edges can be stored without holding them all
    memory_per_byte: int = 0  # of a file that is read whole, about at most; 0 if its reader keeps to the cap itself
    advice: str = "Save the graph as a list of edges, in CSV"

    def fits(self, source: Source) -> bool:
        if isinstance(self.sign, bytes):
            return bool(re.match(self.sign, source.start[:4096], re.S))
        return self.sign is not None and self.sign(source)

    def require_memory(self, source: Source) -> None:
        """The estimate is rough, so only a cap that the user has set is held against it."""
        if self.memory_per_byte and is_capped():
            require_memory(self.memory_per_byte * source.unpacked_size, f"reading {self.name} of this size")


_TABLE = ("shape", "bipartite", "source", "target", "weight", "text_ids")
EDGE_OPTIONS = (*_TABLE, "header", "sheet", "key")
_NO_GRAPH = "It holds no graph that can be read; give a list of edges, such as a CSV file"
_UNPACK = "Unpack it first; only gzip is undone"
_PYSAL = "Convert it with libpysal: libpysal.io.open(path).read().to_adjlist().to_csv('edges.csv', index=False)"

TEXT = Format("a text table", table=text.read, options=(*_TABLE, "header"), streams=True)
STORE = Format("a stored graph", rb"\x89HOPLENS", ("hop",), read_store, streams=True)
FORMATS = (
    Format("a Parquet folder", Source.is_folder, table=parquet.read, options=_TABLE, streams=True),
    Format("a Parquet file", rb"PAR1[^\n,;\t ]", table=parquet.read, options=_TABLE, streams=True),
    STORE,
    Format(
        "a NumPy array",
        rb"\x93NUMPY",
        edges=matrices.npy_edges,
        matrix=matrices.read_npy,
        options=("shape", "bipartite"),
        streams=True,
    ),
    Format(
        "a NumPy archive",
        rb"PK\x03\x04.{26}[\w./ -]+\.npy",
        edges=matrices.npz_edges,
        matrix=matrices.read_npz,
        options=("bipartite", "key"),
    ),
    Format("a spreadsheet", sheet.is_workbook, table=sheet.read, options=(*_TABLE, "header", "sheet")),
    Format(
        "a Matrix Market file",
        rb"(?i)\s*%%?MatrixMarket",
        ("mtx",),
        matrices.market_edges,
        matrix=matrices.read_market,
        memory_per_byte=12,
        options=("bipartite",),
    ),
    Format(
        "a MATLAB file", rb"MATLAB \d", edges=matlab.edges, matrix=matlab.features, options=("key",), memory_per_byte=40
    ),
    Format(
        "an AnnData (.h5ad) or other HDF5 file",
        rb"\x89HDF",
        edges=h5ad.edges,
        matrix=h5ad.features,
        points=h5ad.points,
        memory_per_byte=12,
        options=("key",),
    ),
    Format(
        "GraphML",
        rb"(?i)\s*(<[?!].*?)?<graphml\b",
        ("graphml",),
        xml_graph.read_graphml,
        options=("weight",),
        memory_per_byte=60,
    ),
    Format(
        "GEXF", rb"(?i)\s*(<[?!].*?)?<gexf\b", ("gexf",), xml_graph.read_gexf, options=("weight",), memory_per_byte=60
    ),
    Format("JSON lines", records.is_lines, table=records.read, options=_TABLE),
    Format("a JSON list of records", records.is_list, table=records.read, options=_TABLE),
    Format(
        "JSON",
        rb'\s*(\{\s*"|\[\s*[\[{])',
        ("json", "cyjs"),
        json_graph.read,
        matrix=json_graph.features,
        memory_per_byte=60,
        options=("weight",),
    ),
    Format(
        "GML",
        rb"(?i)(?:(?:Creator|Version|#)[^\r\n]*+|\s)*+graph\s*\[",
        ("gml",),
        gml.read,
        options=("weight",),
        memory_per_byte=60,
    ),
    Format("Pajek", pajek.is_pajek, edges=pajek.read, options=("weight",), memory_per_byte=160),
    Format("Cytoscape SIF", None, ("sif",), sif.read, memory_per_byte=160),
    # What follows is known only to be refused by name.
    Format("a pickle", rb"\x80[\x02-\x05]", advice="It could run code, so it is never loaded; save it as CSV"),
    Format(
        "a PyTorch file",
        rb"PK\x03\x04.{26}[^/]*/data\.pkl",
        advice="It could run code, so it is never loaded; save the edge index with numpy.save",
    ),
    Format("a zip archive", rb"PK(\x03\x04|\x05\x06)", advice=_UNPACK),
    Format("a bzip2 file", rb"BZh\d1AY", advice=_UNPACK),
    Format("an xz file", rb"\xfd7zXZ", advice=_UNPACK),
    Format("a Zstandard file", rb"\x28\xb5\x2f\xfd", advice=_UNPACK),
    Format("a 7-Zip or RAR archive", rb"7z\xbc\xaf|Rar!\x1a", advice=_UNPACK),
    Format("a tar archive", rb".{257}ustar[\0 ]", advice=_UNPACK),
    Format("a PNG image", rb"\x89PNG", advice=_NO_GRAPH),
    Format("a JPEG image", rb"\xff\xd8\xff", advice=_NO_GRAPH),
    Format("a GIF, TIFF, BMP or WebP image", rb"GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP", advice=_NO_GRAPH),
    Format("an SVG image", rb"\s*(<[?!].*?)?<svg\b", advice=_NO_GRAPH),
    Format("a PDF document", rb"%PDF-", advice=_NO_GRAPH),
    Format("an HTML page", rb"(?i)\s*<(!doctype html|html)\b", advice="If a download gave it, fetch the raw file"),
    Format("XML other than GraphML or GEXF", rb"\s*<\?xml\b", advice="Save the graph as GraphML"),
    Format("an SQLite database", rb"SQLite format 3\0"),
    Format("an Arrow (Feather) file", rb"ARROW1\0", advice="Save the table as Parquet"),
    Format("an R data file", rb"RD[XA]\d\n|X\n\0\0\0", advice="Save the edges with write.csv"),
    Format("a shapefile", rb"\0\0\x27\x0a", advice="Make its neighbours with libpysal, and save them as CSV"),
    Format(
        "Graphviz DOT",
        rb"(?:/\*.*?\*/|(?://|#)[^\n]*+|\s)*+(?i:strict\s+)?(?i:(di)?graph)\b(\s*\"[^\"]*\"|\s+[\w.]+)?\s*\{",
        ("dot", "gv"),
        advice="Convert it with Graphviz: gv2gml graph.dot > graph.gml",
    ),
    Format(
        "a DIMACS graph",
        rb"(?:c(?:\s[^\n]*+)?\n|\s)*+p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+",
        advice="Keep its lines that start with 'e' or 'a', without that letter: sed -n 's/^[ea] //p' FILE > edges.txt",
    ),
    Format(
        "a UCINET DL file", rb"(?i)\s*dl[\s,]+n[rm]?\s*=", advice="Export it from UCINET or Gephi as Pajek or GraphML"
    ),
    Format("a GUESS GDF file", rb"(?i)\s*nodedef>", advice="Export it from Gephi as GraphML"),
    Format("a Trivial Graph Format (TGF) file", None, ("tgf",), advice="Export it from yEd as GraphML"),
    Format("a graph6 or sparse6 file", rb">>(graph|sparse)6<<", ("g6", "s6"), advice="Convert it with NetworkX"),
    Format("GWT spatial weights", foreign.is_gwt, ("gwt", "kwt"), advice=_PYSAL),
    Format("GAL spatial weights", foreign.is_gal, ("gal",), advice=_PYSAL),
    Format(
        "a METIS graph",
        foreign.is_metis,
        ("metis",),
        advice="Convert it with NetworKit: "
        "writeGraph(readGraph(path, Format.METIS), 'edges.txt', Format.EdgeListSpaceOne)",
    ),
)


def format_of(source: Source, options: ReadOptions | None = None) -> Format:
    """By the content, else by the extension, else a text table. One that has no reader is refused."""
    extension = source.name.lower().removesuffix(".gz").rpartition(".")[2]
    found = next((each for each in FORMATS if each.fits(source)), None)
    found = found or next((each for each in FORMATS if extension in each.extensions), TEXT)
    if found.edges or found.table:
        return found
    if options is not None and options.shape is not None and callable(found.sign):
        return TEXT  # these signs rest on counts, which a plain table may match by chance
    raise InputError(f"{source.name} is {found.name}, which hoplens does not read. {found.advice}")
