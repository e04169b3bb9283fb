"""The ops, one family to a file, and `vn.Array`, whose operators call them.

Importing any of it declares them all: files, passes and users' kernels look ops up by name.
"""

import importlib
import pkgutil

from vinea._core.op import OPS as OPS

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
