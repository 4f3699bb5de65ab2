"""Graphs from points: each is joined to its nearest neighbours."""

from __future__ import annotations

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, counted, shown, whole_number
from hoplens.graph.convert import named_ids, on_cpu
from hoplens.graph.edges import Edges
from hoplens.graph.ids import Ids
from hoplens.graph.report import Report
from hoplens.names import find_column, is_id_name, latitude_first, reserved_columns
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import thread_count

Metric = Literal["euclidean", "cosine", "haversine"]
METRICS = ("euclidean", "cosine", "haversine")
EARTH_RADIUS_KM = 6371.0088
_BYTES_PER_EDGE = 40


class Points(NamedTuple):
    """What a graph was made from."""

    coordinates: NDArray[np.float64]
    ids: Ids | None
    k: int
    radius: float | None
    metric: Metric

    def edges(self) -> Edges:
        """An edge to each point from each of its neighbours."""
        from sklearn.neighbors import NearestNeighbors

        count, none = len(self.coordinates), np.empty(0, np.int32)
        if count < 2:
            return Edges(count, self.ids, none, none)
        places, radius = self._in_euclidean_space()
        search = NearestNeighbors(n_jobs=thread_count() if count > 10_000 else None).fit(places)
        if radius is None:
            k = min(self.k, count - 1)
            require_memory(_BYTES_PER_EDGE * k * count, "a graph of so many neighbours")
            senders, lengths = search.kneighbors(n_neighbors=k, return_distance=False).ravel(), np.full(count, k)
            note = f"each point is joined to its {counted(k, 'nearest neighbour')}"
        else:
            sample = search.radius_neighbors(places[:: max(count // 200, 1)], radius, return_distance=False)
            require_memory(_BYTES_PER_EDGE * count * np.mean([len(row) for row in sample]), "a graph of this `radius=`")
            rows = search.radius_neighbors(radius=radius, return_distance=False)
            senders, lengths = np.concatenate(rows), np.array([len(row) for row in rows])
            note = f"each point is joined to those within {self.radius:g}"
        report = Report().adding(f"{note}, by {self.metric} distance")
        return Edges(count, self.ids, senders, np.repeat(np.arange(count), lengths), None, report)

    def _in_euclidean_space(self) -> tuple[NDArray[np.float64], float | None]:
        """Places with the same neighbours by plain distance, and the radius there."""
        places, radius = self.coordinates, self.radius
        if self.metric == "cosine":
            lengths = np.linalg.norm(places, axis=1, keepdims=True)
            if not lengths.all():
                raise InputError(f"point {lengths.argmin()} is all zeros, so it has no cosine distance")
            return places / lengths, None if radius is None else (2 * radius) ** 0.5
        if self.metric == "haversine":
            if places.shape[1] != 2 or np.abs(places[:, 0]).max() > 90 or np.abs(places[:, 1]).max() > 360:
                raise InputError("the haversine metric takes two columns in degrees: the latitude, then the longitude")
            north, east = np.radians(places.T)
            on_sphere = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
            return on_sphere, None if radius is None else 2 * np.sin(min(radius / EARTH_RADIUS_KM, np.pi) / 2)
        return places - places[0], radius  # a search by dot products would lose digits to an offset


def _coordinates_and_ids(points: Any, metric: Metric) -> tuple[Any, Any]:
    """A table's columns have the roles that they would have in a file."""
    if hasattr(points, "obs_names"):
        return points.obsm.get("X_pca", points.X), points.obs_names.to_numpy(object)
    if not hasattr(points, "columns"):
        return getattr(points, "pos", points), None
    import narwhals

    table = narwhals.from_native(points, eager_only=True)
    names, id_at = table.columns, find_column(table.columns, "id")
    has_key = bool(names) and table[names[0]].n_unique() == len(table)
    if id_at is None and has_key and (is_id_name(names[0]) or table.schema[names[0]] == narwhals.String):
        id_at = 0
    roles = reserved_columns(names) | {id_at}
    chosen = {str(name): name for i, name in enumerate(names) if i not in roles}
    order = latitude_first(list(chosen)) if metric == "haversine" else list(chosen)
    index = points.index.to_numpy() if hasattr(points, "iloc") else None
    values = table.select(narwhals.col([chosen[name] for name in order])).to_numpy()
    return values, index if id_at is None else table[names[id_at]].to_numpy()


def checked_points(points: Any, nodes: Any, k: Any, radius: Any, metric: Any) -> Points:
    if metric not in METRICS:
        raise InputError(f"`metric=` must be one of {', '.join(METRICS)}; received {shown(metric)}")
    if radius is not None and not (isinstance(radius, Real) and 0 < float(radius) < np.inf):
        raise InputError(f"`radius=` must be a number above 0; received {shown(radius)}")
    values, ids = _coordinates_and_ids(points, metric)
    try:
        coordinates = np.array(values.toarray() if hasattr(values, "toarray") else on_cpu(values), np.float64)
    except (TypeError, ValueError):
        raise InputError("points must be numbers, with a row for each point; pass only the coordinates") from None
    coordinates = coordinates[:, None] if coordinates.ndim == 1 else coordinates
    if coordinates.ndim != 2 or not coordinates.shape[1]:
        raise InputError(f"points must have shape (points, coordinates); received {coordinates.shape}")
    ids = named_ids(ids if nodes is None else nodes, len(coordinates))
    if not (is_placed := np.isfinite(coordinates).all(axis=1)).all():
        row = int(is_placed.argmin())
        raise InputError(f"the point {shown(row if ids is None else ids[row])} has a missing or infinite coordinate")
    return Points(
        coordinates,
        ids,
        whole_number(k, "the number of neighbours", least=1),
        None if radius is None else float(radius),
        metric,
    )
