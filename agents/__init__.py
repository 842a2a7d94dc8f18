"""Othello players, the arena that rates them, and their training."""
