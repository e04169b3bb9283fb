"""What `vn.optim` exports."""
