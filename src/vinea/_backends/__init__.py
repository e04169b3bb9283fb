"""One package for each framework: its arrays, its kernels by family, and its kind of model."""
