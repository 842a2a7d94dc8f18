"""Othello on a list of letters, written for clarity: the judge of the fast code."""

import math
import random

from othello_env import Position

DIRECTIONS = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]
OTHER = {"X": "O", "O": "X"}


def flipped(squares, side, square):
    if squares[square] != "-":
        return []
    discs, size = [], math.isqrt(len(squares))
    for rows, columns in DIRECTIONS:
        row, column, run = square // size + rows, square % size + columns, []
        while (
            0 <= row < size and 0 <= column < size and squares[size * row + column] == OTHER[side]
        ):
            run.append(size * row + column)
            row, column = row + rows, column + columns
        if 0 <= row < size and 0 <= column < size and squares[size * row + column] == side:
            discs += run
    return discs


def placements(squares, side):
    return [square for square in range(len(squares)) if flipped(squares, side, square)]


def legal_moves(text):
    squares, side = text.split()
    return placements(squares, side) or ([len(squares)] if placements(squares, OTHER[side]) else [])


def play(text, action):
    squares, side = text.split()
    changed = [] if action == len(squares) else [action, *flipped(squares, side, action)]
    return "".join(side if i in changed else s for i, s in enumerate(squares)) + " " + OTHER[side]


def final_score(text):
    squares, side = text.split()
    margin = squares.count(side) - squares.count(OTHER[side])
    return margin + squares.count("-") * ((margin > 0) - (margin < 0))


def minimax(text):
    scores = [-minimax(play(text, action)) for action in legal_moves(text)]
    return max(scores) if scores else final_score(text)


def random_position(seed, empties, size=8):
    """An unfinished position from random play."""
    rng = random.Random(seed)
    while True:
        position = Position.initial(size)
        while position.empties > empties and not position.is_over:
            position = position.play(rng.choice(position.legal_moves()))
        if not position.is_over:
            return position
