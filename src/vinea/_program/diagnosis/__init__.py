"""Finds where and why a backend differs from its reference. None of it runs while they agree."""

from vinea._program.diagnosis.causes import Diagnostician

__all__ = ["Diagnostician"]
