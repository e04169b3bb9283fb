"""Dtypes, op declarations, dispatch, and the interface that backends implement."""
