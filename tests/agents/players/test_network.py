"""Network agents: ours, and a user's own."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from agents import Tournament, grade, make_agent, network_agent, run_tournament, tree_search
from othello_env import InputError, Position, PositionBatch, RunError
from solvers import solve_batch
from tests import oracle

LATE = PositionBatch(oracle.random_position(seed, 9) for seed in range(100))
SMALL = PositionBatch(oracle.random_position(seed, 4 + seed % 5, 6) for seed in range(30))
NETS = """
import numpy as np

class Six:
    def __init__(self, sign=1):
        self.sign = sign

    def __call__(self, observations, masks):
        values = observations.reshape(len(masks), -1) @ np.linspace(-0.01, 0.01, 108)
        return np.tile(self.sign * np.arange(37), (len(masks), 1)), values

def alone(observations, masks, sign=1):
    return sign * masks.cumsum(axis=1)

def masked(observations, masks):
    return np.where(masks, 0, np.finfo(np.float32).min), np.zeros(len(masks))

def no_pass(observations, masks):
    return observations.reshape(len(masks), 3, 36)[:, 2]
"""


@pytest.fixture
def nets(tmp_path):
    (tmp_path / "nets.py").write_text(NETS)
    return tmp_path / "nets.py"


def last_square(observations, masks):
    """It prefers the last legal action, and counts discs."""
    planes = observations.reshape(len(masks), 3, -1)
    return masks.cumsum(axis=1), (planes[:, 0] - planes[:, 1]).mean(axis=1)


def wrapped(agent, scale=1):
    """One of our networks as a user's function."""

    def evaluate(observations, masks):
        policy, values = agent.evaluate(Position.from_observation(o, True) for o in observations)
        return scale * np.log(policy.clip(1e-30)), values

    return evaluate


def test_simulations_lose_fewer_discs_than_the_network_alone():
    truth = solve_batch(LATE, all_moves=True)

    def loss(spec):
        moves = pickle.loads(pickle.dumps(make_agent(spec))).act_many(LATE)
        return np.mean(truth.scores - truth.move_scores[range(len(LATE)), moves])

    assert loss("ppo") == loss("ppo:simulations=0") > 1.5 * loss("ppo:simulations=100")


@pytest.mark.parametrize(
    ("name", "option", "scale"),
    [("ppo", "", 1 / 2), ("ppo", ",prior_temperature=4", 1 / 4), ("alphazero", "", 1 / 5)],
)
def test_an_agent_searches_as_tree_search_does_on_scaled_logits(name, option, scale):
    scaled = wrapped(make_agent(name), scale)
    found = tree_search(LATE[:40], scaled, 16, noise=False, value="margin")
    agent = make_agent(f"{name}:simulations=16{option}")
    assert agent.act_many(LATE[:40]).tolist() == found.actions.tolist()


def test_a_low_prior_temperature_takes_logits_that_are_masked_with_the_lowest_float(nets):
    agent = make_agent(f"network:simulations=4,prior_temperature=0.5:{nets}:masked")
    assert agent.act(SMALL[0]) in SMALL[0].legal_moves()


@pytest.mark.parametrize("simulations", [0, 8])
def test_our_network_as_a_users_function_is_the_same_agent(simulations):
    ours = make_agent(f"alphazero:simulations={simulations}")
    theirs = network_agent(wrapped(ours), simulations, value="margin", prior_temperature=5)
    assert np.array_equal(theirs.act_many(SMALL), ours.act_many(SMALL))
    mine, yours = (grade(agent, list(SMALL), workers=1) for agent in (ours, theirs))
    assert yours["value_error"] == pytest.approx(mine["value_error"], abs=1e-3)
    assert yours["mean_disc_loss"] == mine["mean_disc_loss"]


def test_a_shipped_value_is_a_margin():
    truth, guessed = solve_batch(LATE).scores, 64 * make_agent("ppo").evaluate(LATE)[1]
    assert np.abs(guessed - truth).mean() < 0.7 * np.abs(truth).mean()


def test_evaluate_gives_the_softmax_over_legal_moves_and_a_finished_games_result():
    over = Position.parse("OO" + "-" * 62 + " X")
    policy, values = network_agent(last_square).evaluate([Position.initial(), over])
    odds = np.exp(np.arange(4))
    assert policy[0, [19, 26, 37, 44]] == pytest.approx(odds / odds.sum())
    assert (policy.sum(axis=1).tolist(), values.tolist()) == (pytest.approx([1, 0]), [0, -1])
    assert [each.shape for each in make_agent("ppo").evaluate([])] == [(0, 65), (0,)]
    with pytest.raises(InputError, match="greedy is not a network"):
        make_agent("greedy").evaluate([over])


@pytest.mark.parametrize(("temperature", "shares"), [(0, [1, 0, 0, 0]), (1, [5, 1, 1, 1])])
def test_a_temperature_draws_from_the_softmax_over_legal_moves(temperature, shares):
    logits = np.zeros(65)
    logits[[0, 19]] = 100, np.log(5)
    agent = network_agent(lambda _, masks: masks * 0 + logits, temperature=temperature, seed=0)
    counts = np.bincount(agent.act_many(PositionBatch.initial(4000)), minlength=65)
    assert counts[[19, 26, 37, 44]] / 4000 == pytest.approx(
        np.divide(shares, sum(shares)), abs=0.03
    )


@pytest.mark.parametrize(("temperature", "varies"), [(0, False), (50, True)])
def test_a_temperature_draws_from_the_searchs_policy(temperature, varies):
    agent = make_agent(f"ppo:simulations=8,temperature={temperature}", seed=0)
    position = oracle.random_position(0, 30)
    played = set(agent.act_many([position] * 30))
    assert played <= set(position.legal_moves())
    assert (len(played) > 1) == varies


def test_logits_alone_play_but_cannot_search(nets):
    def alone(observations, masks):
        return last_square(observations, masks)[0]

    assert network_agent(alone).evaluate(SMALL)[1] is None
    assert grade(network_agent(alone), list(SMALL), workers=1).get("value_error") is None
    with pytest.raises(InputError, match="has no value head"):
        network_agent(alone, simulations=4).act_many(SMALL)
    with pytest.raises(InputError, match="has no value head"):
        make_agent(f"network:simulations=4:{nets}:alone")


@pytest.mark.parametrize("takes_masks", [False, True])
def test_a_torch_module_is_run_for_evaluation_and_left_as_it_was(takes_masks):
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Sequential):
        def forward(self, observations):
            outputs = super().forward(observations)
            return outputs[:, :37], outputs[:, 37:].tanh()

    class Masked(Net):
        def forward(self, observations, masks):
            logits, values = super().forward(observations)
            return logits.masked_fill(~masks, -torch.inf), values

    layers = torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(108, 38).double()
    net = (Masked if takes_masks else Net)(*layers, torch.nn.BatchNorm1d(38).double())
    agent = network_agent(net, simulations=4)
    policy, values = agent.evaluate(SMALL)
    SMALL.play(agent.act_many(SMALL))
    SMALL.play(tree_search(SMALL, net, 4).actions)
    assert (net.training, net[1].training, net[3].num_batches_tracked) == (True, True, 0)
    logits, expected = Net.forward(net.eval(), torch.tensor(SMALL.observations).double())
    best = np.where(SMALL.masks, logits.detach(), -np.inf).argmax(axis=1)
    assert np.array_equal(policy.argmax(axis=1), best)
    assert values == pytest.approx(expected.detach().numpy()[:, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("evaluate", "error", "cause"),
    [
        (lambda o, m: m[:, :36], InputError, r"shape \(1, 37\).*not \(1, 36\).*then the pass"),
        (lambda o, m: (m, m), InputError, r"not \(1, 37\) and \(1, 37\)"),
        (lambda o, m: {"logits": m}, InputError, "must return logits and values"),
        (lambda o, m: None, InputError, "must return logits and values, not None"),
        (lambda o, m: m * np.nan, InputError, "logit that is NaN"),
        (lambda o, m: (m, m[:, 0] * np.nan), InputError, "the value NaN"),
        (lambda o, m: (m, np.full(len(m), 12)), InputError, "12, which is not from -1 to 1"),
        (lambda o, m: 1 / 0, RunError, "network raised ZeroDivisionError at test_network.py"),
        (lambda position: 0, InputError, r"a function of \(observations, masks\)"),
    ],
)
def test_a_faulty_network_is_explained(evaluate, error, cause):
    for simulations in (0, 2):
        with pytest.raises(error, match=cause):
            grade(network_agent(evaluate, simulations), [SMALL[0]] * 30, workers=1)


@pytest.mark.parametrize("options", [{"simulations": -1}, {"temperature": "hot"}, {"value": "x"}])
def test_a_bad_setting_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        network_agent(last_square, **options)


def test_a_spec_finds_the_networks_boards_and_hands_on_its_options(nets):
    start = Position.initial(6)
    for name, sizes in (("Six", (6,)), ("alone", (4, 6, 8))):
        last, first = (make_agent(f"network:sign={sign}:{nets}:{name}") for sign in (1, -1))
        assert last.sizes == sizes
        assert (first.act(start), last.act(start)) == (8, 27)
    with pytest.raises(InputError, match="n plays on 6x6, but the board is 8x8"):
        make_agent(f"n=network:{nets}:Six", size=8)
    with pytest.raises(InputError, match=r"shape \(2, 37\).*not \(2, 36\)"):
        make_agent(f"network:{nets}:no_pass")


def test_a_users_network_plays_in_tournaments_and_the_env(nets):
    spec = f"network:simulations=4,value=margin:{nets}:Six"
    agents = {"object": network_agent(last_square, simulations=2), "spec": spec}
    results = run_tournament(Tournament(agents, games=4, size=6), workers=2)
    assert (results.matches[0].games, len(results.forfeits)) == (8, 0)
    for opponent in (network_agent(last_square), f"network:{nets}:alone"):
        env = gym.make("Othello-v0", size=6, opponent=opponent, color="white")
        env.reset()
        assert env.unwrapped.game.moves == (27,)
