"""What users add: their own ops, kernels, limits and backends."""
