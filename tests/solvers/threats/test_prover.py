import signal
import threading

import pytest

from othello_env import InputError, Position
from solvers.threats.phutball import Phutball, Point
from solvers.threats.prover import Prover, SearchInterrupt, prove
from tests import oracle
from tests.stored import wait_until
from tests.support import run_python

ORDER_TWO = Phutball("h5", ["f3", "f4", "g5", "e6"])
# A lattice of lone men gives exponentially many runs of jumps, and none reaches a goal.
MAZE = Phutball(
    Point(10, 6),
    frozenset(Point(r, c) for r in range(4, 17) for c in range(15) if r % 2 or c % 2),
)


def test_the_move_that_proved_a_threat_is_tried_first_after_each_parry():
    renewed, nodes = {}, {}
    for killers in (True, False):
        prover = Prover("phutball", "score", 4, order=2, zones=False, killers=killers)
        verdict = prover.prove(ORDER_TWO)
        assert verdict.order == 2
        renewed[killers], nodes[killers] = prover.threats_renewed, verdict.nodes
    # Nearly all of the defender's 280 or so placements are too far away to matter.
    assert renewed[True] > 250
    assert renewed[False] == 0
    assert nodes[True] < nodes[False]


def test_killers_and_zones_take_a_tenth_of_the_nodes():
    plain = prove(ORDER_TWO, depth=4, order=2, killers=False, zones=False)
    assert 10 * prove(ORDER_TWO, depth=4, order=2).nodes <= plain.nodes


def test_a_lower_order_or_depth_proves_nothing():
    assert prove(ORDER_TWO, depth=4, order=1).result == "unknown"
    assert prove(ORDER_TWO, depth=3, order=2).result == "unknown"
    assert prove(ORDER_TWO, depth=2).result == "refuted"


def test_the_limited_form_stops_after_its_calls():
    verdicts = [prove(ORDER_TWO, depth=4, order=2, limit=limit) for limit in (0, 3, 10**6)]
    assert [(each.result, each.stopped_by) for each in verdicts] == [
        ("unknown", "limit"),
        ("unknown", "limit"),
        ("proved", None),
    ]
    assert verdicts[0].nodes < verdicts[1].nodes < verdicts[2].nodes
    assert verdicts[2] == prove(ORDER_TWO, depth=4, order=2)


@pytest.mark.parametrize("seed", range(12))
def test_a_budget_gives_the_true_answer_or_unknown(seed):
    position = oracle.random_position(seed, 30)
    whole = prove(position, depth=4)
    assert prove(position, depth=4, max_nodes=whole.nodes) == whole
    for budget in {1, whole.nodes // 2, whole.nodes - 1} - {0, whole.nodes}:
        cut = prove(position, depth=4, max_nodes=budget)
        assert (cut.result, cut.stopped_by, cut.nodes, cut.line) == ("unknown", "nodes", budget, ())


def test_a_prover_forgets_earlier_positions():
    prover, positions = (
        Prover("othello", None, 4),
        [oracle.random_position(s, 35) for s in range(9)],
    )
    assert [prover.prove(each) for each in positions] == [
        prove(each, depth=4) for each in positions
    ]


def test_limits_hold_inside_one_turn_of_jumps():
    assert prove(MAZE, depth=1, max_nodes=10_000).stopped_by == "nodes"
    assert prove(MAZE, depth=1, max_nodes=10**15, timeout=0.05).stopped_by == "time"


def test_phutball_has_a_budget_by_default(monkeypatch):
    monkeypatch.setattr("solvers.threats.games.PhutballAdapter.default_max_nodes", 5000)
    assert prove(MAZE).nodes == 5000


def test_jumps_too_many_to_name_are_still_played():
    men = {Point(r, c) for r in (16, 12, 8) for c in range(1, 15, 2)}
    men |= {Point(r, c) for r, c in [(15, 14), (14, 14), (13, 14), (11, 0), (10, 0), (9, 0)]}
    men |= {Point(r, 14) for r in range(2, 8)}
    position = Phutball(Point(16, 0), frozenset(men))
    (move,) = prove(position, depth=1).line
    assert position.play(move).ball == Point(1, 14)
    assert len(move) == len(men) + 2


def test_ctrl_c_gives_unknown():
    prover = Prover("phutball", None, 3, max_nodes=10**15)

    def interrupt_the_long_search():
        wait_until(lambda: prover._state["nodes"] > 100_000)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt_the_long_search).start()
    with pytest.raises(SearchInterrupt) as raised:
        prover.prove(MAZE)
    verdict = raised.value.verdict
    assert (verdict.result, verdict.stopped_by) == ("unknown", "interrupt")


@pytest.mark.parametrize(
    ("position", "options", "cause"),
    [
        (Position.initial(), {"goal": "edge"}, "unknown goal 'edge'"),
        (Position.initial(), {"goal": "pass"}, "unknown goal"),
        (Position.initial(), {"depth": 0}, "depth must be a whole number from 1 to 32"),
        (Position.initial(), {"depth": 33}, "depth must be"),
        (Position.initial(), {"order": -1}, "order must be"),
        (Position.initial(), {"limit": 1.5}, "limit must be"),
        (Position.initial(), {"max_nodes": 2**64}, "max_nodes must be"),
        (Position.initial(), {"timeout": float("nan")}, "timeout must be"),
        (Position.initial(), {"full_width": True, "order": 1}, "has no order"),
        (7, {}, "expected a Position"),
        (Phutball(), {"goal": "corner"}, "only goal in Phutball"),
        (Phutball(Point(1, 0)), {}, "the game is over"),
    ],
)
def test_bad_questions(position, options, cause):
    with pytest.raises(InputError, match=cause):
        prove(position, **options)


def test_both_games_load_from_the_cache_in_another_process():
    positions = [oracle.random_position(3, 30), ORDER_TWO]
    expected = [prove(position, depth=4).nodes for position in positions]
    done = run_python(
        "-c",
        "from numba.core import event\n"
        "from othello_env import Position\n"
        "from solvers.threats.phutball import Phutball\n"
        "from solvers.threats.prover import prove\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        f"    print([prove(position, depth=4).nodes for position in {positions!r}])\n"
        "print(len(compiled.buffer))",
    )
    assert done.stdout.splitlines() == [str(expected), "0"], done.stderr
