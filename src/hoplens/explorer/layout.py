"""Where to draw each node: stress majorisation for small components, sampled forces for large ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from hoplens.graph.graph import Graph
from hoplens.runtime.jit import In, Kernel, Out

Places = NDArray[np.float64]
_EXACT_NODES, _EXACT_COMPONENTS, _PIVOTS = 300, 200, 12
_LEAST_GAP = 0.6  # in edges' lengths


def _principal(points: Places) -> Places:
    """The points along their two widest directions, with the first point to the upper left."""
    points = points - points.mean(axis=0)
    flat = points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1]
    return flat * np.where(flat[0] > 0, -1, 1)


def _scaled(hops: Places) -> Places:
    """Classical scaling, from the distances to all nodes or to some pivots."""
    squares = hops.T**2
    return _principal(squares - squares.mean(axis=1, keepdims=True))


def _stress(matrix: sparse.csr_matrix, rng: np.random.Generator) -> Places:
    hops = shortest_path(matrix, unweighted=True)
    points = _scaled(hops)
    points = points * hops.max() / 2 / np.abs(points).max() + rng.normal(0, 0.15, points.shape)
    pull = np.divide(1, hops, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag((pull**2).sum(axis=1)) - pull**2, hermitian=True)
    for _ in range(100):
        z = points[:, 0] + 1j * points[:, 1]
        push = pull / np.maximum(np.abs(z[:, None] - z), 1e-9)
        points = solve @ (push.sum(axis=1)[:, None] * points - push @ points)
    return _principal(_parted(points))


def _parted(points: Places) -> Places:
    """Nodes with the same neighbours fall on one spot, so those that are too close push each other away."""
    z = points[:, 0] + 1j * points[:, 1]
    for _ in range(30):
        gaps = z[:, None] - z
        lengths = np.maximum(np.abs(gaps), 1e-9)
        z = z + (gaps / lengths * np.maximum(_LEAST_GAP - lengths, 0)).sum(axis=1) / 4
    return np.column_stack([z.real, z.imag])


@Kernel
def _refine(sources: In, targets: In, epochs: int, points: Out) -> None:
    """Each edge pulls its ends together, and a few random nodes push its source away."""
    state = 1
    for epoch in range(epochs):
        step = 1 - epoch / epochs
        for e in range(len(sources)):
            a, b = sources[e], targets[e]
            dx, dy = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1]
            pull = step * min(2 / (1 + dx * dx + dy * dy), 0.4)
            points[b, 0], points[b, 1] = points[b, 0] + pull * dx, points[b, 1] + pull * dy
            x, y = points[a, 0] - pull * dx, points[a, 1] - pull * dy
            for _ in range(5):
                state = state * 6364136223846793005 + 1442695040888963407
                other = ((state >> 33) & 0x7FFFFFFF) * len(points) >> 31
                dx, dy = points[a, 0] - points[other, 0], points[a, 1] - points[other, 1]
                squared = dx * dx + dy * dy
                push = step * 4 / ((0.1 + squared) * (1 + squared))
                x, y = x + push * dx, y + push * dy
            points[a, 0], points[a, 1] = x, y


def _forces(matrix: sparse.csr_matrix, rng: np.random.Generator) -> Places:
    points = _scaled(
        shortest_path(matrix, unweighted=True, indices=rng.choice(matrix.shape[0], _PIVOTS, replace=False))
    )
    points = np.ascontiguousarray(points * 3 / points.std() + rng.normal(0, 0.1, points.shape))
    entries, order = matrix.tocoo(), rng.permutation(matrix.nnz)
    _refine(entries.row[order], entries.col[order], int(np.clip(7e6 / matrix.nnz, 15, 300)), points)
    return _principal(points) * len(points) ** 0.5 / 4 / points.std()


def _ring(count: int) -> Places:
    if count == 1:
        return np.zeros((1, 2))
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)]) * (count / 6 + 0.15)


def layout(graph: Graph) -> Places:
    """A point for each node, within -1..1. Components are set side by side, the largest first."""
    rng, count = np.random.default_rng(0), graph.num_nodes
    if not count:
        return np.empty((0, 2))
    order, sizes = graph.components.argsort(kind="stable"), np.bincount(graph.components)
    matrix = sparse.csr_array((np.ones(len(graph.csr.senders)), graph.csr.senders, graph.csr.offsets), (count, count))
    matrix = sparse.csr_matrix(matrix + matrix.T)[order][:, order]
    starts, shapes = np.cumsum(sizes) - sizes, []
    for rank, component in enumerate(np.argsort(-sizes, kind="stable")):
        size, part = sizes[component], slice(starts[component], starts[component] + sizes[component])
        if size <= 2 or (rank > _EXACT_COMPONENTS and size <= _EXACT_NODES):
            shape = _ring(size)
        else:
            shape = (_stress if size <= _EXACT_NODES else _forces)(matrix[part, part], rng)
        shapes.append((order[part], shape - shape.min(axis=0), np.ptp(shape, axis=0) + 1))

    points = np.zeros((count, 2))  # in columns, as the page is wider than it is high
    height = max([(sum(box.prod() for *_, box in shapes) / 1.6) ** 0.5, *(box[1] for *_, box in shapes)])
    left = top = right = 0.0
    for rows, shape, box in shapes:
        if top and top + box[1] > 1.15 * height:
            left, top = right, 0.0
        points[rows] = shape + (left, top)
        top, right = top + box[1], max(right, left + box[0])
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    return points / (np.abs(points).max(initial=0) or 1)
