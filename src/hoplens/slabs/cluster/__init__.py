"""Slabs on a Dask cluster, from shared storage. This package needs the `cluster` extra."""

from importlib.util import find_spec

if not find_spec("distributed"):
    raise ModuleNotFoundError(
        'this needs Dask: in a clone of hoplens, run pip install ".[cluster]"', name="distributed"
    )

from hoplens.slabs.cluster.client import on_cluster

__all__ = ["on_cluster"]
