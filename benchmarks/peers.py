"""One round of the mean in other libraries, each set up as well as we know how. Set-up is not timed."""

import os
import sys
from unittest.mock import MagicMock

import numpy as np
import torch
from scipy import sparse


def mean_matrix(graph, dtype=np.float32):
    matrix = graph.to_scipy().T
    matrix = (matrix + sparse.diags_array(1.0 * (matrix.diagonal() == 0))).tocsr()
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix.astype(dtype)


def torch_csr(matrix, index=torch.int32):
    parts = torch.tensor(matrix.indptr, dtype=index), torch.tensor(matrix.indices, dtype=index)
    return torch.sparse_csr_tensor(*parts, torch.from_numpy(matrix.data), matrix.shape)


def torch_round(tensor):
    def call(x):
        out = torch.from_numpy(np.empty_like(x))  # NumPy asks for huge pages, which makes torch faster
        return torch.addmm(out, tensor, torch.from_numpy(x), beta=0, out=out).numpy()

    return call


def dgl_round(matrix):
    """DGL's libxsmm sum. It is spared the division, so its result is the mean times 1 + degree."""
    os.environ["DGLBACKEND"] = "pytorch"
    for name in "dgl.graphbolt", "dgl.distributed":  # these do not load beside a current torch
        sys.modules[name] = MagicMock()
    try:
        import dgl
    except ImportError:
        print("skipped DGL: it is not installed")
        return None
    parts = [torch.tensor(part, dtype=torch.int32) for part in (matrix.indptr, matrix.indices, [])]
    graph = dgl.graph(("csc", tuple(parts)), num_nodes=matrix.shape[0], idtype=torch.int32)
    return lambda x: dgl.ops.copy_u_sum(graph, torch.from_numpy(x)).numpy()


def mean_rounds(graph):
    """SciPy's product, and PyG's, which calls torch's, are never the fastest at 16 columns or more."""
    matrix = mean_matrix(graph)
    peers = {"torch": torch_round(torch_csr(matrix)), "DGL": dgl_round(matrix)}
    return {name: call for name, call in peers.items() if call}
