"""Both games and both searches straight from their definitions: the judges of the kernels."""

import functools
import random
from dataclasses import replace

from othello_env import Position
from solvers.threats.phutball import Phutball, Point
from tests.oracle import DIRECTIONS


class NaiveOthello:
    def __init__(self, goal, size=8):
        corners = (0, size - 1, size * size - size, size * size - 1)
        names = {"corner": corners, "wipeout": (), "c1": (2,), "g7": (54,)}
        self.targets, self.wipeout = names[goal], goal == "wipeout"

    def moves(self, position):
        return position.legal_moves()

    def wins(self, position, move, attacking):
        wipes_out = self.wipeout and move != position.pass_action and not position.play(move).player
        return attacking and (move in self.targets or wipes_out)

    def passed(self, position):
        return Position(
            position.opponent, position.player, not position.black_to_move, position.size
        )


class NaivePhutball:
    def moves(self, position):
        if position.is_over:
            return []
        points = (
            Point(row, column)
            for row in range(1, position.rows + 1)
            for column in range(position.columns)
        )
        empty = [(point,) for point in points if point not in position.men | {position.ball}]
        return [*self.jumps(position, position.ball, position.men, (position.ball,)), *empty]

    def jumps(self, position, ball, men, so_far):
        for rows, columns in DIRECTIONS:
            taken, point = [], Point(ball.row + rows, ball.column + columns)
            while point in men:
                taken.append(point)
                point = Point(point.row + rows, point.column + columns)
            if taken and 0 <= point.column < position.columns:
                yield (*so_far, *taken, point)
                if 1 <= point.row <= position.rows:
                    yield from self.jumps(position, point, men - set(taken), (*so_far, *taken))

    def wins(self, position, move, attacking):
        row = move[-1].row
        return len(move) > 1 and (row <= 1 if position.upwards else row >= position.rows)

    def passed(self, position):
        return replace(position, upwards=not position.upwards)


class Judge:
    def __init__(self, game):
        self.game = game
        self.moves = functools.cache(game.moves)
        self.attack = functools.cache(self.attack)

    def can_win(self, position, attacking):
        return any(self.game.wins(position, move, attacking) for move in self.moves(position))

    def attack(self, position, turns, order=None):
        """Whether the attacker, to move, wins by a lambda search of `order`, or at full width."""
        if self.can_win(position, True):
            return True
        if turns == 1 or order == 0:
            return False
        children = (position.play(move) for move in self.moves(position))
        return any(self.survives(child, turns - 1, order) for child in children)

    def survives(self, position, turns, order=None):
        if position.is_over or self.can_win(position, False):
            return False
        if order is not None and not self.attack(self.game.passed(position), turns, order - 1):
            return False
        replies = (position.play(move) for move in self.moves(position))
        # A defender who has ended a game of Phutball without winning it has scored an own goal.
        return all(
            (isinstance(reply, Phutball) and reply.is_over) or self.attack(reply, turns, order)
            for reply in replies
        )

    def verdict(self, position, turns):
        """The result and the lowest order."""
        if not self.attack(position, turns):
            return "refuted", None
        return "proved", next((n for n in range(turns) if self.attack(position, turns, n)), None)


def random_phutball(seed, rows, columns):
    rng = random.Random(seed)
    ball = Point(rng.randint(2, rows - 1), rng.randrange(columns))
    points = [Point(row, column) for row in range(1, rows + 1) for column in range(columns)]
    density = rng.uniform(0.05, 0.35)
    men = {point for point in points if rng.random() < density} - {ball}
    return Phutball(ball, frozenset(men), rng.random() < 0.5, rows, columns)
