"""The published study of three static evaluators.

Its figures are from Niwakoma's blog post comparing Othello algorithms
(オセロのアルゴリズム比較 Part5): 100 games for each ordered pair, from the standard start.
"""

from typing import NamedTuple

STUDY_AGENTS = ("evaluation1", "evaluation2", "evaluation3")
STUDY_GAMES = 10_000  # ours, for each ordered pair
PUBLISHED_RANKING = ("evaluation1", "evaluation3", "evaluation2")


class Published(NamedTuple):
    """Counts in 100 games."""

    black_wins: int
    white_wins: int
    draws: int
    ended_early: int  # the study's "ended by two passes"


PUBLISHED = {
    ("evaluation1", "evaluation2"): Published(77, 19, 4, 11),
    ("evaluation2", "evaluation1"): Published(35, 64, 1, 4),
    ("evaluation1", "evaluation3"): Published(55, 45, 0, 3),
    ("evaluation3", "evaluation1"): Published(43, 56, 1, 2),
    ("evaluation2", "evaluation3"): Published(30, 65, 5, 3),
    ("evaluation3", "evaluation2"): Published(68, 30, 2, 3),
}
