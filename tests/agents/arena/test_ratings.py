import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit
from scipy.stats import binomtest

from agents import Sprt
from agents.arena.ratings import ELO_PER_LOGIT, fit_ratings, match_estimates
from agents.arena.sprt import SprtState
from agents.grading.intervals import wilson
from benchmarks.intervals import coverage, simulate_points, sprt_errors


def test_two_agents_differ_by_the_logit_with_half_a_game_added():
    _, lead = match_estimates(np.array([2.0, 1.0] * 50), np.arange(100))
    assert lead.value == pytest.approx(400 * math.log10(150.5 / 50.5))


def test_ratings_maximise_the_likelihood():
    random, pairs = np.random.default_rng(0), [(0, 1), (1, 2), (0, 2), (2, 3)]
    points = [simulate_points(random, lead, 5000, "suits") for lead in (100, 200, -50, 300)]

    def loss(free):
        leads = [np.r_[0, free][a] - np.r_[0, free][b] for a, b in pairs]
        won = np.mean(points, axis=1)
        return -(won @ log_expit(leads) + (2 - won) @ log_expit(np.negative(leads)))

    found = [each.value for each in fit_ratings(pairs, points, np.arange(5000), anchor=0)]
    assert found == pytest.approx([0, *ELO_PER_LOGIT * minimize(loss, np.zeros(3)).x], abs=0.2)


@pytest.mark.parametrize("rounds", [1, 100, 100_000])
@pytest.mark.parametrize("made", [0.0, 1.0, 2.0])
def test_sweeps_and_dead_heats_have_finite_open_intervals(rounds, made):
    pairs = [(a, b) for a in range(6) for b in range(a + 1, 6)]
    ratings = fit_ratings(pairs, [np.full(rounds, made)] * len(pairs), np.arange(rounds))
    assert all(-1e5 < each.low < each.value < each.high < 1e5 for each in ratings)
    steps = np.diff([each.value for each in ratings]).round(6)
    assert set(np.sign(steps)) == {1 - made}


@pytest.mark.parametrize("rounds", [6, 20, 200])
def test_rounds_that_all_end_alike_get_about_the_exact_bound(rounds):
    unseen = binomtest(0, rounds).proportion_ci().high
    sweep, level = (match_estimates(np.full(rounds, made), np.arange(rounds))[0] for made in (2, 1))
    assert 1 - sweep.low == pytest.approx(unseen, rel=0.3)
    assert level.high - 0.5 == pytest.approx(unseen / 2, rel=0.3)


def test_playing_the_same_openings_again_does_not_narrow_the_interval():
    points = simulate_points(np.random.default_rng(0), 50, 50, "suits")
    once = match_estimates(points, np.arange(50))[1]
    often = match_estimates(np.tile(points, 20), np.arange(1000) % 50)[1]
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.08)


@pytest.mark.parametrize("elos", [(100, 0), (0, 100, 400)])
@pytest.mark.parametrize("openings", ["suits", "lopsided"])
def test_intervals_cover_where_unpaired_ones_do_not(elos, openings):
    paired, unpaired = coverage(elos, 100, openings, trials=400)
    assert 0.92 < paired < 0.98
    assert not 0.92 < unpaired < 0.98


@pytest.mark.parametrize("count", [0, 3, 50])
def test_wilson_agrees_with_scipy(count):
    assert wilson(count, 50)[1:] == pytest.approx(
        binomtest(count, 50).proportion_ci(method="wilson")
    )


def test_the_llr_approaches_the_normal_formula():
    counts, scores = np.array([200, 900, 2000, 1100, 249]), np.linspace(0, 1, 5)
    state = SprtState(Sprt(0, 5), counts.astype(float))
    state.absorb([2.0])
    mean = np.average(scores, weights=state.counts)
    variance = np.average((scores - mean) ** 2, weights=state.counts)
    other = 1 / (1 + 10 ** (-5 / 400))
    expected = 4450 * (other - 0.5) * (2 * mean - 0.5 - other) / (2 * variance)
    assert state.llr == pytest.approx(expected, rel=0.01)


def test_the_sprt_keeps_its_error_rates():
    assert max(sprt_errors(Sprt(0, 150), "suits", trials=150)) < 0.09
