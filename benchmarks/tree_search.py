"""`tree_search` beside mctx on pgx: whether the two agree, and simulations a second on one core.

pip install -e ".[bench]"
taskset -c 0 python benchmarks/tree_search.py
"""

import functools
import time
from unittest import mock

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx

from agents import tree_search
from othello_env import PositionBatch

GAMES, SIMULATIONS = 256, 32
ENV = pgx.make("othello")
STEP = jax.jit(jax.vmap(ENV.step))
# Whole multiples of a power of two, so that both sides work out the very same numbers.
WEIGHTS = np.random.default_rng(0).integers(-512, 513, (128, 66)).astype(np.float32) / 4096


def linear(discs):
    outputs = discs.astype("float32") @ WEIGHTS
    return outputs[:, :65], (outputs[:, 65] / 4).clip(-1, 1)


def free(discs):
    return np.zeros((len(discs), 65), np.float32), np.zeros(len(discs), np.float32)


def same_positions(plies):
    """Random games so far, as our batch and as pgx's state."""
    rng, batch = np.random.default_rng(plies), PositionBatch.initial(GAMES)
    state = jax.vmap(ENV.init)(jax.random.split(jax.random.PRNGKey(0), GAMES))
    for _ in range(plies):
        actions = (batch.masks + rng.random((GAMES, 65))).argmax(axis=1)
        batch, state = batch.play(actions), STEP(state, jnp.asarray(actions))
    return batch, state


def ours(batch, network, **options):
    def evaluate(observations, masks):
        return network(observations[:, :2].reshape(-1, 128))

    return tree_search(batch, evaluate, SIMULATIONS, seed=0, **options)


def ended_if_blocked(state):
    """Where neither side can move, pgx plays two passes before it ends the game, and we none."""
    passes = jnp.full(GAMES, 64)
    once = jax.vmap(ENV.step)(state, passes)
    blocked = state.legal_action_mask[:, 64] & once.legal_action_mask[:, 64] & ~state.terminated
    rewards = jnp.where(blocked[:, None], jax.vmap(ENV.step)(once, passes).rewards, state.rewards)
    return state.replace(terminated=state.terminated | blocked, rewards=rewards)


@functools.partial(jax.jit, static_argnames=("network", "method", "noise"))
def theirs(state, network, method="gumbel", noise=True):
    def assess(state):
        logits, values = network(state.observation.transpose(0, 3, 1, 2).reshape(-1, 128))
        return jnp.where(state.legal_action_mask, logits, -1e30), jnp.asarray(values)

    def advance(_, __, actions, before):
        after = jax.vmap(ENV.step)(before, actions)
        if not noise:  # to agree, and not in the timing
            after = ended_if_blocked(after)
        logits, values = assess(after)
        rewards = after.rewards[jnp.arange(GAMES), before.current_player]
        discounts = jnp.where(after.terminated, 0.0, -1.0)
        return mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts, prior_logits=logits, value=values * -discounts
        ), after

    logits, values = assess(state)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=state)
    arguments = None, jax.random.PRNGKey(0), root, advance, SIMULATIONS, ~state.legal_action_mask
    if method == "gumbel":
        output = mctx.gumbel_muzero_policy(*arguments, gumbel_scale=float(noise))
    else:
        # mctx breaks ties by a little uniform noise, for which it has no switch.
        with mock.patch("jax.random.uniform", lambda _, shape: jnp.zeros(shape)):
            output = mctx.muzero_policy(*arguments, dirichlet_fraction=0.25 * noise)
    return output.action_weights, output.search_tree.summary().visit_counts


def agreement():
    for plies in (6, 25, 45, 57):
        batch, state = same_positions(plies)
        going = ~batch.is_over
        for method in ("gumbel", "puct"):
            found = ours(batch, linear, method=method, noise=False)
            policy, visits = theirs(state, linear, method, noise=False)
            same = (found.visits == visits).all(axis=1) & going
            close = np.abs(found.policy - policy).max(axis=1) < 1e-5
            print(
                f"{method}, after {plies} plies: the same visits in {same.sum()} of {going.sum()} "
                f"trees, and the same policy too in {(same & close).sum()}"
            )


def speed(rounds=7):
    batch, state = same_positions(20)
    searches = lambda: ours(batch, free), lambda: jax.block_until_ready(theirs(state, free))
    seconds = np.empty((rounds, 2))
    for lap, side in np.ndindex(seconds.shape):
        began = time.process_time()
        searches[side]()
        seconds[lap, side] = time.process_time() - began
    own, peer = GAMES * SIMULATIONS / np.median(seconds[1:], axis=0)
    print(f"Simulations a second: {own:,.0f}, and mctx {peer:,.0f}: {own / peer:.1f} times")


if __name__ == "__main__":
    agreement()
    speed()
