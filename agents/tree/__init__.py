"""Batched tree search on any function that gives logits and values."""
