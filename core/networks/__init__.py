"""The networks, in PyTorch. Only `runtime` and training import them."""
