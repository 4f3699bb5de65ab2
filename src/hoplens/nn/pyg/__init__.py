"""PyTorch Geometric's layers on the engine. Nothing here imports PyG until it is given one of its layers."""
