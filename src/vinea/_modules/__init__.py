"""`vn.nn.Module` and the layers built on it."""
