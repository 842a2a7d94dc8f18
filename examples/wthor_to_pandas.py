"""Turn a year of tournament games into an exactly labelled dataset, and study it in pandas.

    pip install pandas
    python examples/wthor_to_pandas.py WTH_2025.wtb runs/wthor-2025

The French Othello Federation publishes the WTHOR files. Any other file of games works too.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from othello_env import Position, move_text
from solvers import make_dataset

ILLEGAL = -128

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("games", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--empties", type=int, nargs=2, default=(10, 14), metavar=("LOW", "HIGH"))
arguments = parser.parse_args()

make_dataset(
    arguments.out, files=arguments.games, positions="all", empties=arguments.empties, note=print
)

frame = pd.read_parquet(arguments.out / "train")
move_scores = np.stack(frame["move_scores"]).astype(int)  # int8 would overflow below
legal = move_scores != ILLEGAL
frame["moves"] = legal.sum(axis=1)
frame["optimal_moves"] = (move_scores == frame[["score"]].to_numpy()).sum(axis=1)
frame["worst_loss"] = frame["score"] - np.where(legal, move_scores, 64).min(axis=1)
print(f"{len(frame):,} training positions from {frame['game'].nunique():,} games")
print(frame.groupby("empties")[["moves", "optimal_moves", "worst_loss"]].mean().round(2))

index = frame["worst_loss"].idxmax()
row = frame.loc[index]
position = Position(row["player"], row["opponent"], row["black_to_move"])
print(f"\nThe position with most at stake:\n{position}")
print(", ".join(f"{move_text(m)} {move_scores[index, m]:+}" for m in position.legal_moves()))
