"""The `vinea` command."""
