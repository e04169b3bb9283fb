"""Vinea's own automatic differentiation: a tape, and a rule for each op."""

from vinea._autodiff import rules as rules
