import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit, logit
from scipy.stats import beta, binomtest

from agents import Sprt
from agents.arena.ratings import (
    ELO_PER_LOGIT,
    SprtState,
    fit_ratings,
    rate_against,
    score_and_lead,
    weigh_rounds,
)
from benchmarks.intervals import coverage, distinct_rounds, simulate_points, sprt_errors


def test_two_agents_differ_by_the_logit_with_half_a_game_added():
    _, lead = score_and_lead(distinct_rounds(np.array([2.0, 1.0] * 50)))
    assert lead.value == pytest.approx(400 * math.log10(150.5 / 50.5))


def test_ratings_maximise_the_likelihood():
    random, pairs = np.random.default_rng(0), [(0, 1), (1, 2), (0, 2), (2, 3)]
    points = [simulate_points(random, lead, 5000, "suits") for lead in (100, 200, -50, 300)]

    def loss(free):
        leads = [np.r_[0, free][a] - np.r_[0, free][b] for a, b in pairs]
        won = np.mean(points, axis=1)
        return -(won @ log_expit(leads) + (2 - won) @ log_expit(np.negative(leads)))

    found = [each.value for each in fit_ratings(pairs, [*map(distinct_rounds, points)], anchor=0)]
    assert found == pytest.approx([0, *ELO_PER_LOGIT * minimize(loss, np.zeros(3)).x], abs=0.2)


@pytest.mark.parametrize("rounds", [1, 100, 20_000])
@pytest.mark.parametrize("made", [0.0, 1.0, 2.0])
def test_sweeps_and_dead_heats_have_finite_open_intervals(rounds, made):
    pairs = [(a, b) for a in range(6) for b in range(a + 1, 6)]
    ratings = fit_ratings(pairs, [distinct_rounds(np.full(rounds, made))] * len(pairs))
    assert all(-1e5 < each.low < each.value < each.high < 1e5 for each in ratings)
    steps = np.diff([each.value for each in ratings]).round(6)
    assert set(np.sign(steps)) == {1 - made}


@pytest.mark.parametrize("rounds", [6, 20, 200])
def test_rounds_that_all_end_alike_get_about_the_exact_bound(rounds):
    unseen = binomtest(0, rounds).proportion_ci().high
    sweep, level = (score_and_lead(distinct_rounds(np.full(rounds, made)))[0] for made in (2, 1))
    assert 1 - sweep.low == pytest.approx(unseen, rel=0.3)
    assert level.high - 0.5 == pytest.approx(unseen / 2, rel=0.3)


@pytest.mark.parametrize("openings", [1, 18, 50])
@pytest.mark.parametrize("rounds", [70, 1000])
def test_playing_the_same_rounds_again_changes_no_rating(openings, rounds):
    points = simulate_points(np.random.default_rng(0), 50, openings, "suits")
    again = np.arange(rounds) % openings
    often = weigh_rounds(points[again], [again.astype(np.uint64)] * 2, openings)
    assert score_and_lead(often)[1] == pytest.approx(score_and_lead(distinct_rounds(points))[1])


def test_new_pairs_of_old_games_narrow_no_interval():
    random = np.random.default_rng(0)
    as_black, as_white = random.integers(10, size=(2, 2000)).astype(np.uint64)
    mixed = weigh_rounds(as_black % 2 + as_white % 2.0, [as_black, 100 * as_white], 1)
    # Twenty games, of which half were won.
    assert score_and_lead(mixed)[0].high >= binomtest(10, 20).proportion_ci(method="wilson").high


def test_intervals_against_fixed_opponents_cover():
    random, elos, held = np.random.default_rng(0), [0, 300, 700, 1500], 0
    for truth in np.linspace(-100, 1600, 300):
        matches = [
            distinct_rounds(simulate_points(random, truth - elo, 100, "suits")) for elo in elos
        ]
        rating = rate_against(elos, matches)
        held += rating.low <= truth <= rating.high
    assert 0.92 < held / 300 < 0.98


@pytest.mark.parametrize("elos", [(100, 0), (0, 100, 400)])
@pytest.mark.parametrize("openings", ["suits", "lopsided"])
def test_intervals_cover_where_unpaired_ones_do_not(elos, openings):
    paired, unpaired = coverage(elos, 100, openings, trials=400)
    assert 0.92 < paired < 0.98
    assert not 0.92 < unpaired < 0.98


@pytest.mark.parametrize("elos", [(900, 0), (0, 1300), (0, 100, 1100)])
def test_intervals_cover_a_lead_at_which_not_one_loss_is_expected(elos):
    assert coverage(elos, 10, "independent", trials=200)[0] > 0.93


def test_the_outward_end_of_a_sweep_is_near_jeffreys():
    for made, sign in ((2.0, 1), (0.0, -1)):
        lead = score_and_lead(distinct_rounds(np.full(50, made)))[1]
        outward = max(sign * lead.low, sign * lead.high)
        assert outward == pytest.approx(
            ELO_PER_LOGIT * logit(beta.ppf(0.975, 100.5, 0.5)), rel=0.03
        )


def test_the_llr_approaches_the_normal_formula():
    counts, scores = np.array([200, 900, 2000, 1100, 249]), np.linspace(0, 1, 5)
    state = SprtState(Sprt(0, 5), counts.astype(float), 2 * counts.sum())
    state.add(2.0)
    mean = np.average(scores, weights=state.counts)
    variance = np.average((scores - mean) ** 2, weights=state.counts)
    other = 1 / (1 + 10 ** (-5 / 400))
    expected = 4450 * (other - 0.5) * (2 * mean - 0.5 - other) / (2 * variance)
    assert state.llr == pytest.approx(expected, rel=0.01)


def test_the_sprt_keeps_its_error_rates():
    assert max(sprt_errors(Sprt(0, 150), "suits", trials=150)) < 0.09
