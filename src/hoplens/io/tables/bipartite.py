"""Graphs of two kinds of node, whose ids are kept apart: userId:1 and movieId:1."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hoplens.graph.edges import Edges, checked_weights
from hoplens.graph.ids import require_distinct
from hoplens.io.edge_source import EdgeSource
from hoplens.names import is_id_name

# A word for what one node is to another of its own kind.
_ROLES = [
    "source",
    "target",
    "src",
    "dst",
    "tgt",
    "trg",
    "dest",
    "destination",
    "origin",
    "from",
    "to",
    "start",
    "end",
    "head",
    "tail",
    "sender",
    "receiver",
    "recipient",
    "subject",
    "object",
    "node",
    "vertex",
    "friend",
    "follower",
    "followee",
    "following",
    "followed",
    "neighbor",
    "neighbour",
    "parent",
    "child",
    "manager",
    "boss",
    "supervisor",
    "mentor",
    "advisor",
    "partner",
    "peer",
    "contact",
    "spouse",
    "mother",
    "father",
    "citing",
    "cited",
    "reference",
    "ref",
    "caller",
    "callee",
    "referrer",
    "referee",
    "related",
    "similar",
    "linked",
    "other",
    "next",
    "previous",
    "prev",
    "left",
    "right",
    "first",
    "second",
    "ego",
    "alter",
    "coauthor",
    "trustor",
    "trustee",
    "rater",
    "ratee",
    "payer",
    "payee",
    "buyer",
    "seller",
    "winner",
    "loser",
    "home",
    "away",
    "reply",
    "replied",
    "retweet",
    "mention",
    "orig",
    "pickup",
    "dropoff",
    "upstream",
    "downstream",
    "pre",
    "post",
    "bait",
    "prey",
    "tf",
    "regulator",
    "focal",
    "u",
    "v",
    "i",
    "j",
    "a",
    "b",
    "x",
    "y",
]
_PEOPLE = [
    "user",
    "customer",
    "client",
    "member",
    "person",
    "student",
    "patient",
    "author",
    "actor",
    "reader",
    "viewer",
    "visitor",
    "voter",
    "player",
]
_THINGS = [
    "item",
    "movie",
    "film",
    "product",
    "book",
    "song",
    "track",
    "album",
    "artist",
    "article",
    "paper",
    "page",
    "course",
    "game",
    "ad",
    "video",
    "news",
    "business",
    "venue",
    "poi",
    "place",
    "tag",
    "topic",
    "group",
    "event",
    "recipe",
    "anime",
    "sku",
    "restaurant",
    "hotel",
    "question",
    "problem",
    "job",
    "drug",
]


def _words(name: str) -> set[str]:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return {re.sub(r"(?<=...)id$", "", word) for word in words} - {"id", "name", "idx", "index"}


def names_two_kinds(source: str, target: str) -> bool:
    """Whether a header such as userId,movieId names two kinds of node. user_id,friend_id names one."""
    groups = [re.findall(r"(?i)_ID\((\w+)\)", name) for name in (source, target)]  # Neo4j's :START_ID(User)
    if all(groups):
        return groups[0] != groups[1]
    first, second = _words(source), _words(target)
    if not first or not second or first & second or (first | second) & set(_ROLES):
        return False
    is_mixed = any(a & set(_PEOPLE) and b & set(_THINGS) for a, b in ((first, second), (second, first)))
    return is_mixed or (is_id_name(source) and is_id_name(target))


def shared_number(edges: EdgeSource) -> int | None:
    """An integer id that is both a source and a target. Text ids that are so show the two to be of one kind."""
    ids = edges.all_ids()
    if ids.dtype == object:
        return None
    sends, receives = np.zeros((2, edges.num_nodes), bool)
    for sources, targets, _ in edges.chunks():
        sends[sources] = True
        receives[targets] = True
    return next(iter(ids[sends & receives].tolist()), None)


def prefixed(kind: str, ids: pa.Array) -> pa.Array:
    return pc.utf8_replace_slice(ids.cast(pa.large_string()), 0, 0, f"{kind}:")


def two_mode_edges(matrix: Any, rows: Iterable[object], columns: Iterable[object]) -> Edges:
    """The edges of a matrix whose rows and columns are two kinds of node, with these names."""
    from scipy import sparse

    entries = sparse.coo_array(matrix)
    ids = np.array([*(f"row:{name}" for name in rows), *(f"column:{name}" for name in columns)], object)
    require_distinct(ids, "the matrix")
    weights = checked_weights(entries.data, entries.nnz, lambda i: f"entry [{entries.row[i]}, {entries.col[i]}]")
    return Edges(len(ids), ids, entries.row, entries.col + entries.shape[0], weights)
