import pytest

from agents import make_agent
from agents.agent import ask
from agents.players import search
from othello_env import InputError, Position
from othello_env.play.players import Clock, TimeControl
from solvers import Weights, estimate
from tests import oracle

MIDGAME = oracle.random_position(0, 40)


@pytest.fixture
def limits(monkeypatch):
    """The limits of each call to `estimate`, which then searches only a little."""
    calls = []

    def record(position, depth, **given):
        calls.append({"depth": depth, **given})
        return estimate(position, 1)

    monkeypatch.setattr(search, "estimate", record)
    return calls


@pytest.mark.parametrize("size", [6, 8])
@pytest.mark.parametrize("limit", [{"depth": 4}, {"nodes": 3000}, {"depth": 2, "nodes": 10**6}])
def test_it_plays_the_move_of_an_estimate(size, limit):
    agent = make_agent("search:" + ",".join(f"{key}={value}" for key, value in limit.items()))
    for position in (oracle.random_position(seed, 8 + 2 * seed, size) for seed in range(12)):
        assert agent.act(position) == estimate(position, **limit).move


def test_each_option_reaches_the_search(limits):
    make_agent("search:depth=40,nodes=7,threads=3,exact=5").act(MIDGAME)
    assert [limits[0][key] for key in ("depth", "nodes", "threads", "exact_at")] == [40, 7, 3, 5]


@pytest.mark.parametrize("seconds", [0.01, 0.2, 30])
def test_a_search_is_given_less_than_its_time(limits, seconds):
    make_agent(f"search:time={seconds}").act(MIDGAME)
    assert max(seconds / 2, seconds - 0.11) <= limits[-1]["seconds"] <= seconds - 0.005


def test_a_clock_replaces_the_default_depth_but_not_a_given_one(limits):
    clock = Clock(TimeControl(60), 20, 60)
    for spec in ("search", "search:depth=3"):
        ask(make_agent(spec), MIDGAME, clock=clock)
    assert [each["depth"] for each in limits] == [None, 3]
    assert 0.5 < limits[0]["seconds"] == limits[1]["seconds"] < 2
    assert (
        ask(make_agent("search"), MIDGAME, clock=clock._replace(left=1e-4)) in MIDGAME.legal_moves()
    )
    assert len(limits) == 2


@pytest.mark.parametrize("control", [(0.1, 0), (1, 0.01), (0.05, 1), (900, 0), (60, 30)])
def test_every_share_spent_leaves_time_and_uses_most_of_it(control):
    control = TimeControl(*control)
    left = control.seconds
    for empties in range(60, 0, -2):
        left -= search.share_of(Clock(control, left, left), empties) + 0.001
        assert left > 0
        left += control.increment
    assert left < 0.25 * (control.seconds + 30 * control.increment)


def test_weights_of_one_size_play_on_no_other(tmp_path):
    Weights.zeros(6).save(tmp_path / "six")
    spec = f"s=search:depth=1,weights={tmp_path / 'six'}"
    assert make_agent(spec, size=6).act(Position.initial(6)) in Position.initial(6).legal_moves()
    with pytest.raises(InputError, match="s plays on 6x6, but the board is 8x8"):
        make_agent(spec, size=8)
