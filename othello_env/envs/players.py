"""The names under which the first release pickled an env's opponent."""

from othello_env.play.guard import UserPlayer
from othello_env.play.players import RandomPlayer as RandomPlayer

FunctionPlayer = BatchPlayer = UserPlayer
