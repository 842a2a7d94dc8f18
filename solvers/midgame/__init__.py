"""Depth-limited search on the pattern evaluator."""
