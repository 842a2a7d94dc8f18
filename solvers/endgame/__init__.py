"""Exact search, in tiers that call downwards.

drivers -> principal (open windows) -> deep (table, evaluator, threads) -> shallow (fastest first)
-> last_squares (parity).

Scores are even, so the tiers below `principal` take one odd `cut` in place of a null window.
They fail soft: a result above the cut is a lower bound, and one below it an upper bound.
"""
