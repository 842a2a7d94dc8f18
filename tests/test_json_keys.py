"""Released keys of JSON. A command may add keys, and never drops one of these.

A shape maps the path of each object to its keys. Lists are looked through, and `*` stands for keys
that are data, such as moves or numbers of empties.
"""

from collections import defaultdict

import pytest

from tests.stored import random_game

GAME = random_game(0)
LATE = str(GAME.positions()[-5])
CORNER = "-OX".ljust(64, "-") + " X"

SOLUTION = "position score move pv nodes seconds stopped lower upper"
STAGES = "positions wld_mtdf wld_pvs exact_mtdf exact_pvs difference same_pv"
VERDICT = "position result line order zone nodes stopped_by"
GRADES = "positions optimal_rate mean_disc_loss thrown_rate"
GRADED = f"agent {GRADES} optimal_low optimal_high by_empties forced solved"
GRADED += " legal_rate disc_loss_low disc_loss_high exact by_stage size"
LOST = "discs_lost_per_game"


def grade_rows(keys):
    row = f"{keys} exact legal_rate"
    return {"by_empties": "*", "by_empties.*": row, "by_stage": "*", "by_stage.*": f"{row} empties"}


BUILT = "folder requested splits shards scores resumed seconds size estimated"
VERIFIED = "folder ok files rows solved_again problems"
DATASET = {
    "splits": "train validation test",
    "scores": "mean deviation wins draws losses counts",
    "scores.counts": "*",
}
TOURNAMENT = {
    "": "format version pairings matches standings forfeits sprt warnings settings",
    "pairings": (
        "black white games black_wins white_wins draws ended_early wipeouts distinct_games "
        "adjudicated forfeits mean_margin time_losses"
    ),
    "matches": (
        "agent opponent games wins draws losses score score_low score_high elo elo_low elo_high "
        "mean_margin"
    ),
    "standings": (
        "agent score elo elo_low elo_high seconds_per_move games mean_margin forfeits time_losses"
    ),
    "settings": (
        "agents openings seed adjudicate move_limit anchor study rated clock size changed finished"
    ),
    "settings.agents": "*",
}
TRAINED = "method folder network seed steps games scores discs_lost optimal_rate "
TRAINED += "seconds learn_seconds size by_stage"
CURVES = {"scores": "*", "by_stage": "*", "by_stage.*": "thrown_rate discs_lost value_error exact"}
TINY = "--out run --steps 32 --device cpu --set width=8 --set games=2 --set batch_size=32 "
TINY += "--set reports=1 --set ladder=random"

# Each command, with {late}, {game} and {corner} for those inputs.
SHAPES = {
    "evaluate --games 2": TOURNAMENT,
    "evaluate python:builtins:repr random --games 1 --sprt 0,10": {
        **TOURNAMENT,
        "forfeits": "agent black white round reason",
        "sprt": "elo0 elo1 alpha beta llr lower upper accepted reason pentanomial",
    },
    "agents": {
        "": "name argument options summary sizes",
        "options": "*",
        "options.*": "type low high",
    },
    "solve {late}": {"": SOLUTION},
    "solve {late} --all-moves": {"": f"{SOLUTION} moves", "moves": "*"},
    "solve {late} --algorithm mtdf": {"": f"{SOLUTION} stage_nodes"},
    "compare {late}": {
        "": "problems totals",
        "problems": f"position empties score {STAGES}",
        "totals": "won drawn lost all",
        **{f"totals.{group}": STAGES for group in ("won", "drawn", "lost", "all")},
    },
    "threats {corner}": {"": VERDICT},
    "threats games.txt --depth 1": {"": f"{VERDICT} format version goal depth moves"},
    "analyze {game} --exact 4 --depth 1": {
        "": "game ply color position empties move score best best_score loss exact thrown"
    },
    "analyze {late}": {"": "position score move pv moves depth exact nodes seconds", "moves": "*"},
    "grade random --games 2 --size 4": {
        "": f"{GRADED} games opponent {LOST} {LOST}_low {LOST}_high",
        **grade_rows(f"{GRADES} {LOST}"),
    },
    "grade random greedy --on six --limit 9": {
        "": "agents differences",
        "differences": "agent baseline mean_disc_loss low high",
    },
    "exploit greedy --size 4": {"": "color margin transcript proved game_value deterministic"},
    "suite run --size 4 --positions 20": {"": "file size positions estimated"},
    "book show --games games.txt": {
        "": "position name moves",
        "moves": "move name score depth exact games wins draws losses",
    },
    "book build mine --positions 1 --depth 1": {"": "file size positions"},
    "book table run": {"": "table positions score as_shipped"},
    f"train alphazero {TINY} --size 4": {"": TRAINED, **CURVES},
    "grade random --on {game} --empties 3-8 --worst 1": {
        "": f"{GRADED} worst",
        **grade_rows(GRADES),
        "worst": "position move score best_score loss legal exact",
    },
    "grade random --on data --split all": {
        "": f"{GRADED} split",
        **grade_rows(GRADES),
    },
    "grade random --on tactics.jsonl": {
        "": "agent positions found_rate found_low found_high by_empties forced solved legal_rate "
        "exact by_stage size",
        **grade_rows("positions found_rate"),
    },
    "dataset new --positions 5 --empties 3": {
        **DATASET,
        "": f"{BUILT} positions by_empties",
        "by_empties": "*",
    },
    "dataset new --games 5 --verify": {
        **DATASET,
        "": f"{BUILT} games by_length {VERIFIED}",
        "by_length": "*",
    },
    "dataset data --verify": {"": VERIFIED},
    f"train ppo {TINY} --set envs=8 --set rollout=4": {
        "": TRAINED,
        **CURVES,
    },
    f"train distill {TINY} --set teacher_games=2 --set teacher_depth=1 --set exact_at=4": {
        "": f"{TRAINED} label_seconds",
        **CURVES,
    },
    "train patterns --out run": {
        "": "weights finished rounds cpu_seconds",
        "rounds": "round games held_out_rmse",
        "rounds.held_out_rmse": "*",
    },
}


def shape_of(document, pinned):
    found = defaultdict(set)

    def visit(value, path):
        if isinstance(value, list):
            for item in value:
                visit(item, path)
        elif isinstance(value, dict):
            for key, item in value.items():
                name = "*" if pinned.get(path) == "*" else key
                found[path].add(name)
                visit(item, f"{path}.{name}".lstrip("."))

    visit(document, "")
    return found


def prepare(words, othello, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "games.txt").write_text(GAME.transcript)
    if "data" in words:
        othello("dataset", "data", "--positions", 5, "--empties", 3)
    if "tactics.jsonl" in words:
        othello("threats", CORNER, "-o", "tactics.jsonl")
    if "table" in words:
        monkeypatch.setattr("solvers.endgame.opening_table.SIZE", 4)
        monkeypatch.setattr("solvers.endgame.opening_table.LEAST_EMPTIES", 10)
    if "patterns" in words:
        from solvers.evaluator.fitting import run
        from solvers.evaluator.fitting.selfplay import TableRound

        monkeypatch.setitem(run.ROUNDS, 8, [TableRound(100, 1, 4, 1.0, 1)])
        monkeypatch.setattr(run, "calibrated", lambda weights, *_: weights)
    elif "train" in words:
        pytest.importorskip("sb3_contrib")
        monkeypatch.setattr("agents.training.monitor._PROBE_GAMES", 8)
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


@pytest.mark.parametrize("command", SHAPES, ids=lambda command: command[:40])
def test_json_keys_are_pinned(othello, tmp_path, monkeypatch, command):
    words = [w.format(late=LATE, game=GAME.transcript, corner=CORNER) for w in command.split()]
    prepare(words, othello, tmp_path, monkeypatch)
    outcome, pinned = othello(*words, "--json"), SHAPES[command]
    assert outcome.status == 0, outcome.err
    found = shape_of(outcome.json_lines, pinned)
    differing = {
        path: keys
        for path in {*found, *pinned}
        if (keys := set(pinned.get(path, "").split()) - found[path])
    }
    assert not differing, f"these are missing: {differing}"
