"""Solver-labelled datasets: sample, label, split, store, load."""
