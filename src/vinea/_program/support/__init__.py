"""What runs where: the queries, `vn.explain`, and the probe that checks them by running."""
