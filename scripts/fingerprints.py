"""Print the fingerprint of each layer that `accelerate` takes, in the installed PyG.

Add them to `KINDS` in nn/pyg/layers.py, and keep them if tests/test_accelerate.py passes.
"""

import torch_geometric.nn

from hoplens.nn.pyg.layers import KINDS, fingerprint

for name in KINDS:
    print(name, fingerprint(getattr(torch_geometric.nn, name)))
