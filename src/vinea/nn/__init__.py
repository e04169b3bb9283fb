"""Neural-network functions, with the names, argument order and defaults of `torch.nn.functional`."""

__all__ = [name for name in dir() if not name.startswith("_")]
