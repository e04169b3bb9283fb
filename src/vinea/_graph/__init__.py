"""The graph of a program: its nodes, the tracer that builds it, and the passes that rewrite it."""
