"""The ops, one family to a file, and `vn.Array`, whose operators call them."""
