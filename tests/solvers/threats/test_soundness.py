import random
from collections import Counter
from dataclasses import replace

import pytest

from othello_env import PASS, InputError, Position
from solvers.threats.phutball import Point
from solvers.threats.prover import Prover, prove
from tests import oracle
from tests.solvers.threats.naive import Judge, NaiveOthello, NaivePhutball, random_phutball


def othello_positions(count, size=8):
    """Positions of every stage in which no corner can be taken at once."""
    rng, positions = random.Random(0), []
    corners = set(NaiveOthello("corner", size).targets)
    while len(positions) < count:
        position = Position.initial(size)
        while not position.is_over:
            moves = position.legal_moves()
            if position.empties < 45 and not corners & set(moves) and rng.random() < 0.4:
                positions.append(position)
            position = position.play(rng.choice(moves))
    return positions[:count]


def sparse_position(seed, size=8):
    """A few discs close together, where wipe-outs and passes are common."""
    rng = random.Random(seed)
    patch = [size * row + column for row in range(4) for column in range(min(size, 5))]
    squares = rng.sample(patch, 8)
    return Position(sum(1 << s for s in squares[:5]), sum(1 << s for s in squares[5:]), True, size)


def phutball_positions(count):
    """With three of the rare ones whose proof has order 2."""
    sizes = [(7, 5), (9, 4), (8, 3), (7, 7), (11, 3)]
    seeds = [*range(count), 1007, 1555, 2998]
    return [random_phutball(seed, *sizes[seed % len(sizes)]) for seed in seeds]


CASES = {
    "corner": ("othello", "corner", 4, lambda: othello_positions(1200)),
    "corner on 6x6": ("othello", "corner", 4, lambda: othello_positions(500, 6)),
    "square": ("othello", "g7", 3, lambda: othello_positions(600)),
    "wipeout": ("othello", "wipeout", 3, lambda: [*map(sparse_position, range(600))]),
    "phutball": ("phutball", "score", 3, lambda: phutball_positions(500)),
    "deep phutball": (
        "phutball",
        "score",
        4,
        lambda: [random_phutball(s, 9, 3) for s in range(100)],
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    game, goal, depth, positions = CASES[request.param]
    prover = Prover(game, goal, depth)
    return game, goal, depth, [(position, prover.prove(position)) for position in positions()]


def test_full_width_confirms_and_no_option_changes_an_answer(case):
    game, goal, depth, verdicts = case
    full_width = Prover(game, goal, depth, full_width=True, killers=False)
    others = [
        Prover(game, goal, depth, killers=killers, zones=zones)
        for killers, zones in [(False, False), (True, False), (False, True)]
    ]
    for position, verdict in verdicts:
        assert full_width.prove(position).result == verdict.result, position
        for prover in others:
            other = prover.prove(position)
            assert (other.result, other.order) == (verdict.result, verdict.order), position
    kinds = Counter((verdict.result, verdict.order) for _, verdict in verdicts)
    assert kinds["refuted", None] > 10
    assert kinds["proved", 1] > 5
    if goal in ("corner", "score"):
        assert kinds["proved", 2] > 1


def test_every_line_is_legal_and_ends_with_the_goal(case):
    game, goal, depth, verdicts = case
    rules = NaiveOthello(goal, verdicts[0][0].size) if game == "othello" else NaivePhutball()
    for position, verdict in verdicts:
        if verdict.result != "proved":
            assert (verdict.line, verdict.order, verdict.zone) == ((), None, None)
            continue
        assert len(verdict.line) in range(1, 2 * depth, 2)
        assert (verdict.zone is None) == (verdict.order is None)
        for move in verdict.line[:-1]:
            position = position.play(move)
        assert verdict.line[-1] in rules.moves(position)
        assert rules.wins(position, verdict.line[-1], True)


def scrambled(position, zone, rng):
    """Another position that agrees with this one on the zone."""
    if isinstance(position, Position):
        kept = sum(1 << square for square in zone)
        discs = rng.getrandbits(64) | rng.getrandbits(64) * rng.randrange(2)
        discs &= (1 << position.size**2) - 1
        own = discs & rng.getrandbits(64)
        other = position.opponent & kept | (discs ^ own) & ~kept
        return Position(position.player & kept | own & ~kept, other, True, position.size)
    points = (Point(r + 1, c) for r in range(position.rows) for c in range(position.columns))
    outside = {point for point in points if point not in zone and rng.random() < 0.5}
    return replace(position, men=position.men & set(zone) | outside)


def test_a_proof_holds_whatever_lies_outside_its_zone(case):
    game, goal, depth, verdicts = case
    rng, changed = random.Random(1), 0
    provers = [Prover(game, goal, depth, order=order, zones=False) for order in range(depth)]
    for position, verdict in verdicts:
        for _ in range(0 if verdict.order is None else 6 if verdict.order else 1):
            other = scrambled(position, verdict.zone, rng)
            changed += other != position
            assert provers[verdict.order].prove(other).result == "proved", (position, other)
    assert changed > 30 or goal == "wipeout"


@pytest.mark.parametrize("size", [4, 6, 8])
@pytest.mark.parametrize("goal", ["corner", "c1", "wipeout"])
def test_othello_against_the_definitions(goal, size):
    judge, prover, kinds = Judge(NaiveOthello(goal, size)), Prover("othello", goal, 3), Counter()
    late = [position for position in othello_positions(900, size) if position.empties < 12]
    for position in late if goal == "corner" else (sparse_position(s, size) for s in range(80)):
        verdict = prover.prove(position, all_moves=True)
        assert (verdict.result, verdict.order) == judge.verdict(position, 3), position
        kinds[verdict.result, verdict.order] += 1
        forcing = tuple(
            move
            for move in position.legal_moves()
            if judge.game.wins(position, move, True) or judge.survives(position.play(move), 2)
        )
        assert verdict.first_moves == (forcing or None)
    assert len(kinds) >= 3
    assert kinds["proved", None] or goal != "corner"


def test_phutball_against_the_definitions():
    judge, kinds = Judge(NaivePhutball()), Counter()
    for seed in range(90):
        position, depth = random_phutball(seed, *[(5, 3), (7, 2)][seed % 2]), 2 + (seed % 6 == 1)
        verdict = prove(position, depth=depth)
        assert (verdict.result, verdict.order) == judge.verdict(position, depth), position
        kinds[verdict.result, verdict.order] += 1
    assert len(kinds) >= 3


def test_zugzwang_needs_the_full_width_search():
    # f1 threatens nothing, but it leaves White only b1, which gives a1 away.
    position = Position.parse("--XXO-----XX-------OO----X".ljust(64, "-") + " X")
    verdict = prove(position, "a1", 2)
    assert (verdict.result, verdict.order, verdict.zone) == ("proved", None, None)
    assert verdict.line == (5, 1, 0)
    assert prove(position, "a1", 2, order=5).result == "unknown"


def test_a_forced_pass_uses_up_a_turn():
    position = Position.parse("-O--O----X-O-----XX-------XX".ljust(64, "-") + " X")
    verdict = prove(position, "a1", 2, all_moves=True)
    assert (verdict.line[::2], verdict.first_moves) == ((PASS, 0), (PASS,))
    assert prove(position, "a1", 1).result == "refuted"


def test_one_prover_serves_every_size_that_has_its_goal():
    corner, far = Prover("othello", "corner", 1), Prover("othello", "f6", 1)
    for size in (8, 4, 6):
        verdict = corner.prove("XO-".rjust(size * size, "-") + " X")
        assert (verdict.line, verdict.zone) == ((size**2 - 1,), tuple(range(size**2 - 3, size**2)))
    assert far.prove("XO-".rjust(36, "-") + " X").line == (35,)
    with pytest.raises(InputError, match="the goal f6 is no square of 4x4"):
        far.prove(Position.initial(4))


def test_finished_games_and_taken_squares_are_refuted():
    assert prove("X" * 63 + "- X").result == "refuted"
    assert prove("X" * 64 + " O", "wipeout").result == "refuted"
    assert prove(Position.initial(), "d4", 32).result == "refuted"
    assert prove(oracle.random_position(0, 6), "wipeout", 32).result == "refuted"
