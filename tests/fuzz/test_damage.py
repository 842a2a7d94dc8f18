"""Each parser takes its seeds, and answers damage with a clean error or a sound result."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.harness import all_targets, damaged

TARGETS = all_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_sound_input_is_accepted_and_damage_is_survived(tmp_path, name):
    target = TARGETS[name]
    assert all(target.accepts(seed, tmp_path) for seed in target.seeds)

    @settings(max_examples=25)
    @given(st.sampled_from(target.seeds), st.integers(1, 3), st.randoms(use_true_random=True))
    def survives(data, edits, rng):
        for _ in range(edits):
            data = damaged(data, rng)
        target.accepts(data, tmp_path)

    survives()
