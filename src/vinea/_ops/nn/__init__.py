"""Neural-network ops, with the names, argument order and defaults of `torch.nn.functional`."""
