"""What a model that is written as source needs beside its kernels. It runs there, and never in Vinea.

Definitions are copied from here as a model needs them, so their comments are for that model's reader.
They are written for NumPy. A backend's own `standalone` module replaces any of them by defining the same
name, and has these too:

- `REPLACES`: the names of Vinea's definitions that a kernel may use, and that are not copied as they are.
  `BACKEND.name` is replaced in the same way.
- `DROPPED`: factories of decorators that a written kernel does without.
- `OPERATORS`: the framework's functions that are the same as one of Python's operators, each with its symbol.
"""
