"""JAX as a source: a function is traced to a jaxpr, and each primitive has a row that calls Vinea's ops."""

from vinea._importers.jax.source import JaxSource

__all__ = ["JaxSource"]
