"""Functions that several frameworks have as operators, written in Vinea's ops for their importers."""
