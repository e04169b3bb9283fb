"""An independent reference for every op.

A reference takes the op's arguments as NumPy arrays, with dtypes by name. By default it is NumPy's
function of the op's name; the modules here register the others. It gets floats widened to 64 bits,
and its 64-bit floats stand for the precision being tested, unless it is registered as `exact`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Reference:
    function: Callable
    #: It takes the arguments in their own dtypes, and its results have the right ones.
    exact: bool = False
    #: The sign of a zero result is not specified.
    free_zeros: bool = False
    #: Removes a documented freedom, such as a singular vector's sign, from a tuple of results.
    canonical: Callable | None = None


_REFERENCES = {}


def reference(*names, **options):
    """Register a reference, under the function's own name unless others are given."""

    def register(function):
        for name in names or [function.__name__]:
            assert name not in _REFERENCES, name
            _REFERENCES[name] = Reference(function, **options)
        return function

    return register


def reference_for(name):
    return _REFERENCES.get(name) or Reference(getattr(np, name))


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
