"""Positions, moves and game files: what is read can be written, and reads back the same."""

import bz2
import gzip
import io
import zipfile
from functools import partial
from pathlib import Path

from othello_env import Position, Record, board_text, move_text, parse_move
from othello_env.formats import obf
from othello_env.formats.writer import FORMATS, game_text
from solvers import Phutball
from solvers.threats.phutball_files import read_diagrams
from tests.fuzz.harness import SAMPLES, Target, no_refusal
from tests.othello_env.formats import examples
from tests.othello_env.formats.examples import (
    BEFORE_PASS,
    START,
    WIPEOUT,
    game_of,
    plays,
    reader_of,
    wthor_bytes,
)

GAMES = [
    game_of(BEFORE_PASS + "c5", Black='a "b" ]', White="\xe9", Result="0-1", Termination="time"),
    game_of("d6", START.play("f5")),
    game_of(WIPEOUT, Event="x"),
]
ROWS = [str(START)[first : first + 8] for first in range(0, 64, 8)]
SIX = game_of("c2b2b3d2", Position.initial(6), Black="a")
FOUR = game_of("b1a1a2", Position.initial(4)).final
PHUTBALL = Phutball("b5", ["b4", "c4", "b2"], False, 7, 4)


def position_or_move(data, _):
    text = data.decode(errors="replace")
    if len(text) < 8:
        assert move_text(parse_move(text)) == text.strip().lower()
        return
    position = obf.parse_position(text)
    with no_refusal():
        assert Position.parse(str(position)) == position
        assert obf.parse_position(obf.write_fen(position)) == position


def game_file(data, folder, size=None):
    records = list(reader_of(folder, data, skip_bad=True, size=size))
    for each in {record.position.size for record in records}:
        _read_back([record for record in records if record.position.size == each], folder, each)


def _read_back(records, folder, size):
    for format in FORMATS:
        with no_refusal():
            again = list(reader_of(folder, _text(records, format), size=size))
            if format in ("obf", "jsonl"):
                assert list(map(_claims, again)) == list(map(_claims, records))
            if format != "obf":
                assert _plays(again, format) == _plays(records, format)
            # The first reading may correct a tag, such as a result that the board contradicts.
            text = _text(again, format)
            assert _text(reader_of(folder, text, size=size), format) == text


def _text(records, format):
    return "".join(game_text(record, format) for record in records).encode(errors="replace")


def _claims(record):
    return record.position, record.score, record.move_scores


def _plays(records, format):
    games = list(map(Record.as_game, records))
    if format == "transcript":  # It cannot show a last forced pass.
        return [(game.start, game.transcript) for game in games]
    return plays(games)


def phutball_file(data, folder):
    (folder / "input").write_bytes(data)
    for position in read_diagrams([folder / "input"], on_bad=lambda _: None):
        with no_refusal():
            assert Phutball.parse(str(position)) == Phutball.parse(position.diagram()) == position


def _encoded(*seeds):
    return [seed.encode() if isinstance(seed, str) else seed for seed in seeds]


def _files(*seeds):
    return Target(game_file, _encoded(*seeds))


def _inputs(*names):
    return [(SAMPLES / "inputs" / name).read_bytes() for name in names]


def _kept(*names):
    return [(Path(examples.__file__).with_name("inputs") / name).read_bytes() for name in names]


def _zip():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a/b.txt"), "f5d6\n", zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("c.sgf"), "(;GM[2];B[f5])")
    return content.getvalue()


def _written(format):
    return [game_text(game, format) for game in GAMES]


TARGETS = {
    "position": Target(
        position_or_move,
        _encoded("F5", " pass", str(START), obf.write_fen(START), "/".join(ROWS) + " white"),
    ),
    "obf": _files(
        f"{START}; F5:+0; D3:-2; --:-127;\n{START}; +2; % note\n",
        f"title\n{obf.write_fen(START)}\n{'X' * 64} O; PA:-64;\n",
        f"{str(GAMES[2].final).replace('X', '*')}\n{game_of(BEFORE_PASS).final}; PS:4",
    ),
    "transcript": _files(
        *_written("transcript"), "1. f5 d6 2. c3 d3\n3. c4\nF5 D6\tTiger\nf5-f6 # x\nf5f4 34-30\n"
    ),
    "diagram": _files(
        board_text(START),
        "White to move\n" + "\n".join(ROWS),
        "\n".join(f"{n} |{'|'.join(row)}| {n}" for n, row in enumerate(ROWS, 1)) + " X; F5:+0",
        "".join(ROWS) + "\nturn: O\n",
    ),
    "small positions": _files(
        f"7. {SIX.final}; A1:+2;\n{obf.write_fen(FOUR)}\nX {str(SIX.final)[:36]}\n",
        f"{board_text(SIX.final)}\n{board_text(FOUR)}",
        "\n".join([*obf.rows_of(SIX.final), "X", *obf.rows_of(FOUR)]) + " O",
        f"board,side\n{str(FOUR)[:16]},O\n",
    ),
    "small games": Target(
        partial(game_file, size=6),
        _encoded(
            *(game_text(SIX, format) for format in FORMATS),
            (SAMPLES / "records-v2.jsonl").read_bytes(),
            "size,moves\n6,c2b2\n4,b1a1\n8,f5d6\n",
            "a = c2 b2\n8 7 13 9\nf5d6\n+c2-b2: +2 10\n",
        ),
    ),
    "table": _files(
        'id,black,moves,result\n1,"a,\nb",f5d6c3,1-0\n2,c,f5f6,\n',
        f"Title\nposition;score\n{START};-2\n",
        f"start\tmoves\tfen\n{GAMES[1].start}\td6\tx\n",
        "7|f5d6c3\n8|f5f6\n",
    ),
    "labels": _files(
        *_inputs("name_equals_moves.txt", "numbered_obf.txt", "ggs_board.txt"),
        f"Black to move: {''.join(ROWS)} f5 +0\nX {''.join(ROWS)}; a name\n",
    ),
    "annotated moves": _files(
        *_inputs("moves_with_evals.txt", "logistello_with_result.gam", "action_list.txt"),
        "f5(+1) d6/-2/0.5 c3 +2 d3\n",
    ),
    "screen": _files(
        *_inputs("edax_screen.txt", "board_with_side_panel.txt"),
        *_inputs("openspiel_state.txt", "position_caption.pos"),
    ),
    "columns": _files(
        *_inputs("csv_side_column.csv", "csv_side_before_board.csv", "semicolon_move_scores.txt"),
        "#,black,moves\n#1,%eve,f5d6\n# 2,a,f5f6\n//3,b,f5f4\n",
    ),
    "games over lines": _files(
        *_kept("sensei_saved_game.txt", "wrapped_transcript.txt"),
        "b:f5 w:d6\nResult: black\n\u30fbf5f6\n['f5', 'f4']\n",
    ),
    "json documents": _files(*_kept("egaroucid_saved_game.json", "json_wrapped_list.json")),
    "zip": _files(_zip()),
    "annotations": _files(
        '[Event "a"]\n{x} 1. f5! {[%score 2] y} d6 ({z} 1... f6? $14 2. e6 (2. d3)) 2. c3 *',
        "(;GM[2]C[x];C[y]B[f5]BM[1](;W[d6]TR[aa])(;W[f6];B[e6]))",
        "(;GM[Othello]CO[x]B[f5/1.5/2]W[d6//1];)",
    ),
    "quest": _files(
        '{"players": [{"name": "a"}, {"name": "b"}], "position": {"size": 8, "startPos": "f5", '
        '"moves": [{"m": "d6", "t": 1}, {"s": "LOSE:RESIGN"}]}}'
    ),
    "charset": _files(
        "(;GaMe[2]PB[許]\nCA[Big5]DT[2003.12.15_12:33];Black[fe]C[功];PL[W])".encode("big5"),
        "(;GM[2]CA[Shift_JIS]DT[947375357]PB[表];B[f5])(;GM[2];AB[a1];AE[a1])".encode("cp932"),
    ),
    "ggf escapes": _files(
        "(;GM[Othello]PC[C:\\games\\]PB[a]B[f5];)\n",
        "(;GM[Othello]EV[a\\]b\\\\]TY[8]RE[?]B[F5];)\n",
    ),
    "wthor": _files(wthor_bytes(GAMES[:1]), wthor_bytes(GAMES[::2], depth=0, size=0)),
    "ggf": _files(
        *_written("ggf"), "1 (;GM[Othello]TY[s8]KM[0.5]RE[-3.50]\nB[f5//0.1]W[D6/-2/1];)(;TY[10];)"
    ),
    "pgn": _files(
        *_written("pgn"),
        '[Event "a"] [Variant "XOT"]\n[Size "8"]\n\n1. f5!? {x\n} d6 (1... f6 $1) ; y\n2. c3 34-30',
    ),
    "sgf": _files(
        *_written("sgf"), "(;FF[4]GM[2]SZ[8:8]RE[W+R]AB[aa:bb]C[a\\]\n];B[fe](;W[df])(;W[ff]))"
    ),
    "jsonl": _files(
        *_written("jsonl"),
        (SAMPLES / "records-v1.jsonl").read_bytes(),
        '{\n  "moves": [\n    "f5"\n  ]\n}\n',
        '{"Moves": [37, "d6"]}\n{"transcript": "f5d6", "tags": {"Round": 1}}\n',
    ),
    "encoding": _files(
        gzip.compress(b"f5d6\nf5f6\n", mtime=0),
        bz2.compress(b"f5d6\nf5f6\n"),
        *("f5d6 \xe9\r\n".encode(name) for name in ("utf-16", "utf-16-be", "utf-32", "cp1252")),
    ),
    "phutball": Target(
        phutball_file,
        _encoded(f"{PHUTBALL}\n# note\n{PHUTBALL.diagram()}\n", "+O+\n+@+\n+++\n\n./O/* up"),
    ),
}
