"""Rewrites from a graph to an equivalent graph, one to a file."""
