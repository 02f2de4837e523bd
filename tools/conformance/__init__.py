"""Compares every row of the table in test/ops/table/ with PyTorch. See test/ops/README.md."""
