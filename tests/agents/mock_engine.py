"""A small engine that plays its first legal move, and misbehaves on request.

    mock_engine.py gtp|nboard FOLDER [QUIRK]

It logs its pid and its input in FOLDER. A fault strikes once, at the third move of the first run.
The quirk `edax` answers to that name, `deep` never finishes a move, and `fatal` is a crash after
which the engine does not start again until the file `struck` is emptied.
"""

import os
import re
import subprocess
import sys
import time
import types
from pathlib import Path

# The oracle needs one constant from the package, whose import would make each start slow.
sys.modules["othello_env"] = types.SimpleNamespace(PASS=64, Position=None)
sys.path.insert(0, str(Path(__file__).parents[1]))
import oracle  # noqa: E402

START = "-" * 27 + "OX------XO" + "-" * 27 + " X"
NAMES = [column + row for row in "12345678" for column in "abcdefgh"] + ["pass"]
protocol, folder, quirk = sys.argv[1], Path(sys.argv[2]), "".join(sys.argv[3:4])
moves_chosen = 0


def log(name, text):
    with (folder / name).open("a") as file:
        print(text, file=file)


def choose(board):
    global moves_chosen
    moves_chosen += 1
    if quirk == "deep":
        time.sleep(600)
    if moves_chosen == 3 and quirk and not (folder / "struck").exists():
        log("struck", quirk)
        if quirk in ("crash", "fatal"):
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(3)
        while quirk == "flood":
            print("thinking " * 20_000)
        if quirk == "hang":
            time.sleep(600)
        if answer := {"illegal": "d4", "nonsense": "z9", "resign": "resign"}.get(quirk):
            return answer
    return NAMES[oracle.legal_moves(board)[0]]


def play(board, name):
    action = NAMES.index({"pa": "pass"}.get(name.lower(), name.lower()))
    assert action in oracle.legal_moves(board)
    return oracle.play(board, action)


def gtp(board, words):
    if words[0] in ("play", "genmove"):
        if quirk != "strict" and "pass" in words:
            return board, "? syntax error\n"
        if quirk != "strict" and oracle.legal_moves(board) == [64]:
            board = play(board, "pass")
        if (words[1] == "black") != board.endswith("X"):
            return board, "? wrong colour\n"
        if words[0] == "play" and words[2] not in [NAMES[a] for a in oracle.legal_moves(board)]:
            return board, "? illegal move\n"
        if words[0] == "play":
            return play(board, words[2]), "=\n"
        move = choose(board)
        legal = move in [NAMES[action] for action in oracle.legal_moves(board)]
        return play(board, move) if legal else board, f"= {move.upper()}\r\n\r"
    if quirk == "edax" and words[0] in ("name", "time_settings", "time_left"):
        return board, "= Edax\n"
    if words[0] == "boardsize" and words[1] != "8" and quirk != "deaf":
        return board, "? unacceptable size\n"
    if words[0] in ("boardsize", "clear_board", "quit"):
        return START, "=\n"
    return board, "? unknown command\n"


def nboard(board, words):
    if words[:2] == ["set", "game"] and "BO[8" in "".join(words):
        text = " ".join(words)
        squares = "".join(re.search(r"BO\[8(.*?)]", text)[1].split()).replace("*", "X")
        board = f"{squares[:64]} {squares[64]}"
        for move in re.findall(r"(?<=])[BW]\[(\w+)", text):
            board = play(board, move)
    if words[0] == "move":
        board = play(board, words[1].partition("/")[0])
    if words[0] == "go":
        fields = " -1.00 0.0" if quirk == "spaces" else "/-1.00/0.0"
        return board, f"status Thinking\nnodestats 1 0.0\n=== {choose(board).upper()}{fields}"
    return board, f"pong {words[1]}" if words[0] == "ping" else ""


log("pids", os.getpid())
if quirk == "fatal" and (folder / "struck").exists() and (folder / "struck").read_text():
    sys.exit("the licence has expired")
if quirk == "hang":
    log("pids", subprocess.Popen([sys.executable, "-S", "-c", "__import__('time').sleep(600)"]).pid)
print("Mock engine 1.0\n", flush=True)
position = START
for line in sys.stdin:
    log("input", line.strip())
    position, reply = {"gtp": gtp, "nboard": nboard}[protocol](position, line.split())
    print(reply, flush=True)
    if line.strip() == "quit":
        break
