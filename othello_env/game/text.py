"""A position as a prompt for a language model, and the move in the model's reply.

Every repeat in these patterns is bounded, so a match costs the same wherever it is tried, and a
reply of any content is read in linear time.
"""

import re

from othello_env.errors import InputError, excerpt
from othello_env.game.drawing import caption
from othello_env.game.position import Position, as_position
from othello_env.game.squares import MOVE_TEXTS, board_name, require_size

# It gives no example of an answer, which small models would copy.
HOW_TO_ANSWER = "End your reply with one move (column letter, then row number) in \\boxed{}."
_RULES = (
    "A move puts a disc on an empty square so that it encloses a straight or diagonal line of "
    "enemy discs between it and another of yours. Those discs flip. Pass only if you cannot move. "
    "When neither side can move, more discs win. Win by as many as you can."
)

_SQUARE = r"(?<![a-z0-9])[a-z][0-9]{1,2}(?![a-z0-9])"
_MOVE = rf"(?:{_SQUARE}|\bpass\b)"
_MARKUP = r"""[ *_`"'$#(){}\[\]<>\\]{0,8}+"""
_BEST = "(?:best|optimal|strongest|correct|right|winning|chosen)"
_LINE_OR_CONCLUSION = r"(?:^|\b(?:so|therefore|thus),?)"
# What may stand between words such as "my move is" and the move.
_LEAD_IN = (
    r"""(?:[ \n*_`"'$({\[\\:=>-]|\b(?:is|be|would|will|to|at|on|in|the|my|a|i|ll|it|s|play|"""
    r"choose|take|place|disc|piece|move|square|position|corner|therefore|clearly)\b){0,24}+"
)
# The move, with the next one if it goes on as a list.
_ANSWER = (
    rf"(?P<answer>{_MOVE}(?:{_MARKUP}(?:[,;/&|>→-]|\b(?:and|to)\b){{0,2}}{_MARKUP}{_SQUARE}"
    rf"|{_MARKUP}\n-?{_MARKUP}{_SQUARE}{_MARKUP}$)?)"
)

# Curly quotes and long dashes.
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_THINKING_TAG = re.compile(
    r"[<\[◁](/?)(?:seed:)?(?:think|thinking|thought|reasoning|scratchpad)[>\]▷]"
    r"|<\|channel\|>(?:analysis|(final))|<\|(?:begin|(end))_of_thought\|>"
)
_LATEX_FONT = re.compile(r"\\(?:text|math)[a-z]{0,6} ?\{([^{}]{0,80}+)\}")
_SPLIT_SQUARE = re.compile(r"[ (]{0,2}([a-z])[ ,_{-]{1,3}([0-9])[ )]{0,2}")
_MARKED = re.compile(
    # In a Python or JSON string that is not raw, the `\b` of `\boxed` becomes a backspace.
    r"(?:[b\x08]oxed|fbox) ?\{(?P<box>[^}]{0,200}+)(?P<box_end>\})?"
    r"|<(?:final_)?(?:answer|move)>(?=(?P<tag>[^<]{0,200}+)</)"
    r"|(?:final[ _]answer|my final (?:move|choice)"
    rf"|(?<!'s )(?:answer|final move)(?={_MARKUP}:)){_LEAD_IN}{_ANSWER}",
    re.MULTILINE,
)
# The ways to single out a move in prose, the clearest first.
_STATEMENTS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"(?:(?<!if )(?<!then )(?<!when )(?<!after )(?<!suppose )"
        r"\bi(?:'ll|'d| will| would| should| must| have to)? "
        r"(?:play|choose|pick|select|take|place|recommend|go with|go for|(?=pass))"
        rf"|(?:^|\bmy |\bthe )(?:{_BEST} )?(?:answer|move|choice|option)"
        r"(?: here| now| for me| in this position)? (?:is|would be|will be)|(?:^|let's )play\b"
        rf"|(?<!'s )(?:move|choice|^best)(?={_MARKUP}[:=])){_LEAD_IN}{_ANSWER}",
        rf"(?P<answer>{_MOVE}){_MARKUP}is (?:the |my )?(?:{_BEST}|final|move)\b",
        rf"{_LINE_OR_CONCLUSION}{_MARKUP}(?P<answer>{_MOVE}){_MARKUP}(?:[.!]|$)",
        rf"(?:\*\*|__|<b>){_ANSWER}",
        rf"{_LINE_OR_CONCLUSION} ?(?:(?:black|white)'s {_BEST} move"
        rf"|the {_BEST} move for (?:black|white|x|o)) is{_LEAD_IN}{_ANSWER}",
    )
]
_REJECTED = re.compile(
    r"(?:\bnot|n't|cannot|never|avoid|instead of|rather than)(?: play| choose| take)?(?: at)?"
    rf"{_MARKUP}({_MOVE})|({_MOVE}){_MARKUP}(?:is|would be) "
    r"(?:illegal|invalid|occupied|taken|bad|a mistake|a blunder|not (?:a )?(?:legal|valid|good))"
)
_ALTERNATIVE = re.compile(rf"[^a-z0-9]{{0,12}}+(?:or|maybe|perhaps)\b[^.\n]{{0,20}}?({_MOVE})")
_LIST_GAP = re.compile(r"(?:[^a-z]|\b(?:or|and|maybe|option|answer|move)\b){0,200}+")
_CONCLUSION = re.compile(
    r"\b(?:(?:so|therefore|thus|overall|conclusion)\b[^.]{0,120}+\Z|actually|wait|instead)"
)
_SQUARES = re.compile(_SQUARE)
_PASSES = re.compile(r"\bpass\b(?! [a-z])")
# A model may change its mind twice. More marked answers than that are a list.
_MOST_MARKED = 3
_UNCLEAR = "?"


def move_prompt(position: Position | str, legal_moves: bool = True) -> str:
    """Ask a language model for a move: the rules in brief, the board, the turn, how to answer.

    >>> print(move_prompt(Position.initial(4)).split("\\n\\n")[1])
      a b c d
    1 . . . .
    2 . O X .
    3 . X O .
    4 . . . .
    """
    position = as_position(position)
    size, discs = position.size, str(position).replace("-", ".")
    lines = [f"Othello, {board_name(size)}. {_RULES}", "", "  " + " ".join("abcdefgh"[:size])]
    lines += [f"{row + 1} {' '.join(discs[size * row : size * (row + 1)])}" for row in range(size)]
    lines.append("")
    key = "X is Black, O is White and . is empty."
    moves = [MOVE_TEXTS[size][action] for action in position.legal_moves()]
    if not moves:
        return "\n".join([*lines, f"{key} The game is over. {caption(position)}"])
    lines.append(f"{key} You play {'X' if position.black_to_move else 'O'}, and it is your turn.")
    if legal_moves:
        lines.append(f"Legal moves: {', '.join(moves)}")
    lines.append(HOW_TO_ANSWER if legal_moves else f"{HOW_TO_ANSWER} To pass, put pass there.")
    return "\n".join(lines)


def read_move(reply: str, size: int = 8, *, cut_off: bool = False) -> int | None:
    """The action that a model's reply settles on, or None if it names no single move.

    Thinking blocks are ignored. The last answer in `\\boxed{}`, in `<answer>` tags or after "Final
    answer" counts. Failing those, the move that the prose singles out does, unless the reply was
    `cut_off` before its end. The move may be illegal, since no position is given.

    >>> read_move("a1 gives up the edge, so \\\\boxed{C2}")
    10
    >>> read_move("Either c2 or d3.") is None
    True
    """
    moves = MOVE_TEXTS[require_size(size)]
    if not isinstance(reply, str):
        raise InputError(f"a reply must be text, not {excerpt(reply)}")
    text = _LATEX_FONT.sub(r"\1", _without_thinking(reply.lower().translate(_PLAIN_PUNCTUATION)))
    text = "\n".join(" ".join(words) for words in map(str.split, text.splitlines()) if words)
    move = _marked_move(text)
    if move is None and not cut_off:
        move = _move_in_prose(text)
    return moves.index(move) if move in moves else None


def _without_thinking(text: str) -> str:
    kept: list[str] = []
    start, is_thinking = 0, False
    for tag in _THINKING_TAG.finditer(text):
        is_closing = any(tag.groups())
        if is_closing and not is_thinking:
            kept.clear()  # some chat templates put the opening tag in the prompt
        elif not is_thinking:
            kept.append(text[start : tag.start()])
        start, is_thinking = tag.end(), not is_closing
    return "\n".join(kept if is_thinking else [*kept, text[start:]])


def _marked_move(text: str) -> str | None:
    """The last marked answer, `_UNCLEAR` if it is one of several, or None if none is marked."""
    move, end, is_listed, seen = None, 0, False, set()
    for match in _MARKED.finditer(text):
        if match["answer"]:
            found = _only_move(match["answer"])
        elif (match["box"] or "").strip(" .\n"):  # and not the instructions' empty box, repeated
            found = _enclosed_move(match["box"]) if match["box_end"] else _UNCLEAR
        elif (match["tag"] or "").strip(" .\n"):
            found = _enclosed_move(match["tag"])
        else:
            continue
        if found != move:
            is_listed = move is not None and bool(_LIST_GAP.fullmatch(text, end, match.start()))
        move, end = found, max(match.end(), match.end("tag"))
        seen.add(move)
        if len(seen) > _MOST_MARKED:
            return _UNCLEAR
    if move is not None and (is_listed or _has_alternative(text, end, move)):
        return _UNCLEAR
    return move


def _enclosed_move(content: str) -> str:
    split = _SPLIT_SQUARE.fullmatch(content)  # such as `c_2` or `(c, 2)`
    return split[1] + split[2] if split else _move_in_prose(content)


def _move_in_prose(text: str) -> str:
    """The move that `text` singles out, or else the only one that it names, or `_UNCLEAR`."""
    rejected = {match[1] or match[2] for match in _REJECTED.finditer(text)}
    for pattern in _STATEMENTS:
        stated = [match for match in pattern.finditer(text) if match["answer"] not in rejected]
        if not stated:
            continue
        last, move = stated[-1], _only_move(stated[-1]["answer"])
        if _has_alternative(text, last.end("answer"), move):
            return _UNCLEAR
        if all(match["answer"] == last["answer"] for match in stated):
            return move
        lead_up = max(stated[-2].end(), last.start() - 80)
        if _CONCLUSION.search(text, lead_up, last.end("answer")):
            return move
    move = _only_move(text)
    return _UNCLEAR if move in rejected else move


def _only_move(text: str) -> str:
    # Beside a square, "pass" is usually what the opponent will have to do.
    named = set(_SQUARES.findall(text) or _PASSES.findall(text))
    return named.pop() if len(named) == 1 else _UNCLEAR


def _has_alternative(text: str, end: int, move: str) -> bool:
    other = _ALTERNATIVE.match(text, end)
    return other is not None and other[1] != move
