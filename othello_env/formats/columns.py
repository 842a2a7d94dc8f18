"""What each column of a table holds, and the record that a row makes."""

import re
from dataclasses import dataclass

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import diagram, obf, plain, transcript
from othello_env.formats.notes import Notes
from othello_env.formats.records import Record
from othello_env.formats.replay import Start
from othello_env.game.record import Game

MAX_COLUMNS = 1000  # How many are searched for the one to read.
_MAIN_NAMES = {"moves", "gamemoves", "movelist", "transcript", "position", "board"}
_START_NAMES = {"start", "startposition", "initialposition"}
_SIZE_NAMES = {"size", "boardsize"}
_SIDE_NAMES = {"side", "turn", "tomove", "toplay", "sidetomove", "playertomove", "stm", "mover"}
_SIDE_NAMES |= {"nextplayer", "currentplayer"}
# These hold a colour too, but never the side to move.
_NOT_SIDE = re.compile("win|won|los|result|outcome|victor|last|prev|opponent")
_TAG_OF = {name.lower(): name for name in ("Black", "White", "Event", "Site", "Date", "Result")}
_TAG_OF |= {"blackplayer": "Black", "whiteplayer": "White", "tournament": "Event"}
_SIDE = re.compile(obf.SIDE, re.IGNORECASE | re.ASCII)
_MOVE_SCORE = re.compile(r"(?i)(?:[a-h][1-8]|pass|pa|ps|--)\s*+[:=]\s*+[-+]?[0-9]")


@dataclass(frozen=True)
class Layout:
    """The header's names, which may be none, and the columns that have a meaning."""

    header: list[str]
    column: int
    start: int | None
    side: int | None
    score: int | None
    tags: list[str]  # each column's tag, or nothing
    colors: list[int]  # the columns that could be the side to move, though no name says so
    of_positions: bool
    size_column: int | None
    size: int  # the board whose games are read


def names_main_column(cells: list[str]) -> bool:
    """Whether a row names a column of moves or positions."""
    return any(_key(cell) in _MAIN_NAMES for cell in cells[:MAX_COLUMNS])


def weight(cell: str) -> int:
    """0 for other text, 1 for a cell that might be a lone move, 2 for a transcript or position."""
    text = plain.tidy(cell)
    if _is_position(text):
        return 2
    if not transcript.looks_like_transcript(text):
        return 0
    if _MOVE_SCORE.match(text):
        return 1
    if transcript.count_moves(text) > 1 or re.search(r"(?i)(?:[a-h][1-8]){2}", text):
        return 2
    return transcript.count_moves(text)


def choose_layout(header: list[str], sample: list[list[str]], size: int) -> Layout:
    """The meaning of the columns, by their names and by the first rows."""
    keys = [_key(name) for name in header]
    start = _named(keys, _START_NAMES)
    column = _main_column(header, sample, start)
    tags = [
        "" if index in (column, start) else _TAG_OF.get(key, name)
        for index, (key, name) in enumerate(zip(keys, header, strict=True))
    ]
    first_with = {tag: index for index, tag in reversed(list(enumerate(tags)))}
    tags = [tag if first_with[tag] == index else "" for index, tag in enumerate(tags)]
    sides = {
        index
        for cells in sample
        for index, cell in enumerate(cells[:MAX_COLUMNS])
        if _SIDE.fullmatch(plain.tidy(cell)) and not _NOT_SIDE.search(cell_at(keys, index))
    }
    side, score = _named(keys, _SIDE_NAMES, sides), _named(keys, {"score"})
    side = _named(keys, _SIDE_NAMES) if side is None and not sides else side
    start, score = (None if index == column else index for index in (start, score))
    of_positions = any(_is_position(cell_at(cells, column)) for cells in sample)
    sizes = _named(keys, _SIZE_NAMES)
    return Layout(
        header, column, start, side, score, tags, sorted(sides), of_positions, sizes, size
    )


def cell_at(cells: list[str], index: int | None) -> str:
    """A tidy cell, which is empty if the row has none there."""
    return "" if index is None or index >= len(cells) else plain.tidy(cells[index])


def parse_row(layout: Layout, cells: list[str], notes: Notes) -> Record:
    """The record of one row. A game keeps its other cells as tags."""
    text = cell_at(cells, layout.column)
    if not text:
        raise InputError(f"column {layout.column + 1} has no moves or position")
    if layout.header and any(cell.strip() for cell in cells[len(layout.header) :]):
        raise InputError(f"the row has {len(cells)} cells and the header {len(layout.header)}")
    others = {index: cell.strip() for index, cell in enumerate(cells) if cell.strip()}
    others.pop(layout.column, None)
    if transcript.is_bare_moves(text):
        record = _parse_game(layout, text, others, notes)
    elif obf.looks_like_position(text) if layout.of_positions else _is_position(text):
        record = _parse_position(layout, _with_side(layout, text, others, notes), others, notes)
    elif layout.of_positions and not transcript.looks_like_transcript(text):
        raise InvalidPositionError(f"{excerpt(text)} is not a position")
    else:
        record = _parse_game(layout, text, others, notes)
    if record.game is not None:
        record = _with_tags(layout, record, others)
    for index, cell in others.items():
        notes.pass_over("cell", cell_at(layout.header, index) or cell)
    return record


def _is_position(text: str) -> bool:
    """Whether a tidy cell is meant as a position. A short word such as `xx` is not."""
    return len(text) >= 15 and obf.looks_like_position(text)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", plain.tidy(name).lower())


def _named(keys: list[str], names: set[str], among: set[int] | None = None) -> int | None:
    fitting = (index for index, key in enumerate(keys) if key in names)
    return next((index for index in fitting if among is None or index in among), None)


def _titles(header: list[str], columns: list[int]) -> str:
    return " or ".join(
        excerpt(header[index]) if index < len(header) else str(index + 1) for index in columns
    )


def _main_column(header: list[str], sample: list[list[str]], start: int | None) -> int:
    totals: dict[int, int] = {}
    for cells in sample:
        for index, cell in enumerate(cells[:MAX_COLUMNS]):
            if heft := weight(cell):
                totals[index] = totals.get(index, 0) + heft**4
    if len(totals) > 1 and start is not None:
        totals.pop(start, None)
    likely = [index for index, total in totals.items() if 2 * total > max(totals.values())]
    named = [index for index in totals if names_main_column(header[index : index + 1])]
    chosen = sorted(named if len(named) == 1 else likely)
    if len(chosen) != 1:
        raise InputError(
            f"the column to read could be {_titles(header, chosen) or 'any'}; "
            "name just one `moves` or `position` in a header"
        )
    return chosen[0]


def _with_side(layout: Layout, text: str, others: dict[int, str], notes: Notes) -> str:
    """A position's text, completed by the cell for the side to move, which is then used up."""
    if not diagram.is_bare_board(text):
        # The two must agree. A `turn` that is no colour counts plies, and is just another cell.
        if layout.side in others and _SIDE.fullmatch(plain.tidy(others[layout.side])):
            return obf.with_side(text, plain.tidy(others.pop(layout.side)))
        return text
    columns = layout.colors if layout.side is None else [layout.side]
    if len(columns) > 1:
        raise InvalidPositionError(
            f"the side to move could be column {_titles(layout.header, columns)}; "
            "name it `to_move` in a header"
        )
    side = plain.tidy(others.pop(columns[0], "")) if columns else ""
    if not _SIDE.fullmatch(side):
        raise InvalidPositionError(
            "the side to move must be X or O, after the squares or in a column `to_move`"
            + (f", not {excerpt(side)}" if side else "")
        )
    if layout.side is None:
        notes.side_column = _titles(layout.header, columns)
    return f"{text} {side}"


def _parse_position(layout: Layout, text: str, others: dict[int, str], notes: Notes) -> Record:
    record = plain.parse_line(text, notes, layout.size)
    if record.game is not None:
        return record
    columns = [index for index, cell in others.items() if _MOVE_SCORE.match(plain.tidy(cell))]
    if layout.score in others and layout.score not in columns:
        if not re.match(r"[-+]?[0-9]|\w+\s*:", score := plain.tidy(others[layout.score])):
            raise InputError(f"the score {excerpt(score)} is not a number")
        columns.append(layout.score)
    if not columns:
        return record
    items = [plain.tidy(others.pop(index)) for index in columns]
    # Through OBF, the scores in the position's own cell are held to the same checks.
    return obf.parse_scores(record.position, "; ".join([obf.write_scores(record), *items]))


def _parse_game(layout: Layout, text: str, others: dict[int, str], notes: Notes) -> Record:
    if not layout.header and transcript.count_moves(others.get(layout.column + 1, "")):
        raise InputError("the moves run over several cells; put them in one")
    start: Start = layout.size
    if layout.start in others:
        board = plain.tidy(others.pop(layout.start))
        start = obf.parse_position(
            _with_side(layout, board, others, notes) if diagram.is_bare_board(board) else board
        )
    elif layout.size_column is not None:
        start = transcript.usual_start(others.get(layout.size_column), text, layout.size)
    return transcript.parse_transcript(text, start, None, notes)


def _with_tags(layout: Layout, record: Record, others: dict[int, str]) -> Record:
    """The game with a tag for each cell that has a name, which is then used up."""
    game = record.as_game()
    tags = dict(game.tags)
    for index, tag in enumerate(layout.tags):
        if tag and index in others:
            cell = others.pop(index)
            if tags.get(tag, cell) != cell:
                others[layout.column] = tags[tag]
            tags[tag] = cell
    if not layout.header and len(others) == 1 and "Name" not in tags:
        ((index, cell),) = others.items()
        if not cell.isdecimal():
            tags["Name"] = others.pop(index)
    return Record(record.position, Game(game.start, game.moves, tags))
