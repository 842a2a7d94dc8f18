"""Whatever is done to a file, it gives a clean error or records that survive being written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from othello_env import InputError
from othello_env.formats.reader import read_games
from othello_env.formats.writer import game_text
from othello_env.game.drawing import board_text
from tests.othello_env.formats.examples import (
    BEFORE_PASS,
    START,
    WRITTEN,
    game_of,
    plays,
    reader_of,
    wthor_bytes,
)

GAMES = [game_of(BEFORE_PASS + "c5", Black="a"), game_of("d6", START.play("f5"))]
SOUND = {format: "".join(game_text(game, format) for game in GAMES).encode() for format in WRITTEN}
SOUND |= {
    "obf": f"{START}; F5:+0; D3:-2;\n{START}; +2;\n".encode(),
    "diagram": board_text(START).encode(),
    "table": b'id,black,moves\n1,"a, b",f5d6c3\n2,c,f5f6\n',
    "wthor": wthor_bytes(GAMES[:1]),
}
PIECES = st.binary(max_size=3) | st.sampled_from(
    [*(bytes([mark]) for mark in b'()[]{};:,"\\\n-. 08XO'), b"pa", b"a1", b"B[", b"null"]
)


@pytest.mark.parametrize("format", SOUND)
@settings(max_examples=80)
@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 4), PIECES), min_size=1, max_size=4))
def test_a_clean_error_or_a_stable_round_trip(tmp_path_factory, format, edits):
    data = bytearray(SOUND[format])
    for offset, length, piece in edits:
        offset %= len(data)
        data[offset : offset + length] = piece
    try:
        games = list(reader_of(tmp_path_factory.getbasetemp(), data, skip_bad=True).games())
    except InputError:
        return
    for written in WRITTEN[1:]:
        again = list(read_games("".join(game_text(game, written) for game in games)))
        assert plays(again) == plays(games)
