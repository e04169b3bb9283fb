"""Programs: export, lowering, the file format and verification."""
