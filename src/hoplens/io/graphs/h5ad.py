"""AnnData's .h5ad: a graph of cells in `obsp`, their features in `X`, and their table in `obs`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hoplens.data.arrow import from_texts
from hoplens.data.frames import PandasFrame
from hoplens.data.id_columns import parsed_ids
from hoplens.data.matrix import is_sparse
from hoplens.errors import InputError, shown
from hoplens.graph.edges import Edges
from hoplens.graph.ids import require_distinct
from hoplens.io.edge_source import Contents, Request
from hoplens.io.matrices import adjacency_edges, chosen_key
from hoplens.io.options import ReadOptions
from hoplens.io.points import option_points
from hoplens.io.source import Source
from hoplens.io.tables.table import Table

if TYPE_CHECKING:
    from anndata import AnnData


def _load(source: Source) -> AnnData:
    if not find_spec("anndata"):
        raise InputError(
            f"{source.name} is an HDF5 file. To read it as AnnData (.h5ad), "
            'run pip install ".[anndata]" in a clone of hoplens'
        )
    import anndata

    with source.reading("AnnData (.h5ad), though it is an HDF5 file"):
        data = anndata.read_h5ad(source.seekable())
        for matrix in data.X, *data.obsp.values():
            if is_sparse(matrix):
                matrix.check_format(full_check=True)
    return data


def _x(data: AnnData) -> Any:
    return data.X.tocsr() if is_sparse(data.X) else data.X


def edges(source: Source, request: Request) -> Contents:
    data = _load(source)
    if not len(data.obsp):
        raise InputError(f"{source.name} is an AnnData (.h5ad) file with no graph; run scanpy.pp.neighbors first")
    usual = [name for name in data.obsp if not name.endswith("distances")]
    key = chosen_key(source, data.obsp, usual, request.options.key, "graph in obsp")
    found = adjacency_edges(source, data.obsp[key].T, request.options)  # row i lists whom i hears
    report = found.report.adding(f"{source.name}: took obsp[{shown(key)}] for the graph (`key=` picks another)")
    return _with_cells(source, data, found.reporting(report))


def points(source: Source, options: ReadOptions) -> Contents:
    data = _load(source)
    matrices = {"X": data.X, **data.obsm}
    key = chosen_key(source, matrices, ["X_pca" if "X_pca" in matrices else "X"], options.key, "matrix of coordinates")
    found = option_points(matrices[key], parsed_ids(data.obs_names, source.name), options)
    edges = found.edges()
    report = edges.report.adding(f"{source.name}: took {shown(key)} for the coordinates (`key=` picks another)")
    return _with_cells(source, data, edges.reporting(report))._replace(points=found)


def _with_cells(source: Source, data: AnnData, found: Edges) -> Contents:
    ids = parsed_ids(data.obs_names, source.name)
    require_distinct(ids, source.name)
    frame = PandasFrame(data.obs)
    others = [i for i, name in enumerate(frame.names) if str(name).casefold() != "id"]
    names = ["id", *(str(frame.names[i]) for i in others)]
    table = Table.of(source.name, names, [from_texts(list(data.obs_names)), *map(frame.arrow, others)], "cell")
    return Contents(found._replace(ids=ids), table, _x(data), [str(name) for name in data.var_names])


def features(source: Source, options: ReadOptions) -> Any:
    if (x := _x(_load(source))) is None:
        raise InputError(f"{source.name} is an AnnData (.h5ad) file with no matrix X")
    return x
