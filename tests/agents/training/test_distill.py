import numpy as np
import pytest
from safetensors.numpy import load_file

from agents import train
from agents.training.settings import DistillSettings
from agents.training.teacher import dataset_positions
from othello_env import Position
from solvers import make_dataset
from tests import oracle
from tests.agents.training.tiny import QUIET, SAMPLES, TINY, checkpoint, ctrl_c, history

DISTILL = TINY["distill"]


def test_distillation_learns_and_ppo_continues_it(tmp_path):
    quiet = {**QUIET, "ladder": "random", "games": 100}
    teacher = {"teacher_games": 100, "teacher_depth": 1, "exact_at": 6}
    data = {"datasets": SAMPLES / "dataset-positions", "dataset_share": 0.02}
    summary = train("distill", tmp_path / "a", steps=60_000, width=32, **quiet, **teacher, **data)
    assert summary["scores"]["random"] > 0.9
    continued = {"init": tmp_path / "a", "learning_rate": 0.001, "envs": 128}
    assert train("ppo", tmp_path / "b", steps=1, **quiet, **continued)["scores"]["random"] > 0.9


def test_the_teachers_labels_are_marked_and_a_damaged_shard_is_made_again(tmp_path):
    settings = {**DISTILL, "steps": 1, "size": 8, "teacher_depth": 1, "exact_at": 5}
    settings |= {"network": "mlp", "batch_size": 16_384}
    train("distill", tmp_path, **settings)
    (file,) = (tmp_path / "examples").iterdir()
    shard = load_file(file)
    empties = 64 - np.bitwise_count(shard["boards"]).sum(axis=1)
    assert np.array_equal(shard["exact"], empties <= 5)
    assert shard["exact"].sum() > 5
    for row in np.flatnonzero(shard["exact"]):
        position, scores = Position(*shard["boards"][row].tolist()), shard["move_scores"][row]
        expected = {m: -oracle.minimax(str(position.play(m))) for m in position.legal_moves()}
        assert {move: scores[move] for move in np.flatnonzero(~np.isnan(scores))} == expected

    file.write_bytes(b"?")
    train("distill", tmp_path, **settings)
    np.testing.assert_equal(load_file(file), shard)


def test_a_datasets_estimates_are_learned_and_fit_their_boards_under_symmetry(tmp_path):
    data = tmp_path / "data"
    make_dataset(data, positions=60, empties=(4, 12), size=6, depth=1, exact_at=7, workers=1)
    scored = dataset_positions(DistillSettings(size=6, datasets=(str(data),)))
    assert np.array_equal(scored.exact, scored.positions.empties <= 7)
    assert 0 < scored.exact.mean() < 1
    assert np.array_equal(np.isfinite(scored.move_scores), scored.positions.masks)

    settings = {**DISTILL, "size": 6, "datasets": data, "teacher_games": 0}
    summary = train("distill", tmp_path / "run", steps=1, **settings)
    assert all(stage["exact"] for stage in summary["by_stage"].values())
    # A target on an illegal square would cost thousands.
    assert 0 < history(tmp_path / "run")[-1]["policy_loss"] < 3


def test_a_graph_network_with_muon_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from agents.training.distill import _POSITIONS_PER_UPDATE

    monkeypatch.setitem(_POSITIONS_PER_UPDATE, "graph", 32)  # bfloat16 is slow on most processors
    network = {"network": "graph", "width": 16, "bfloat16": True, "muon": True}
    settings = {**DISTILL, **network, "steps": 96, "batch_size": 32}
    train("distill", tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        train("distill", tmp_path / "cut", progress=ctrl_c, **settings)
    assert checkpoint(tmp_path / "cut")["optimiser/stem_weight/momentum_buffer"].any()
    train("distill", tmp_path / "cut", **settings)
    np.testing.assert_equal(checkpoint(tmp_path / "cut"), checkpoint(tmp_path / "whole"))

    continued = {**TINY["ppo"], "init": tmp_path / "whole", "width": 16, "steps": 1}
    assert "graph of width 16" in train("ppo", tmp_path / "ppo", **continued)["network"]
