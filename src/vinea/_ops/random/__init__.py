"""Random numbers from explicit keys. Saved programs and users' seeds depend on every stream staying as it is."""
