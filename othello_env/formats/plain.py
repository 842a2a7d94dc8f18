"""Plain text, in which positions, drawn boards and transcripts may be mixed.

A line is a record, with perhaps a label in front; or a part of a drawn board, or its caption; or
a game's tag, as in `Black: Ann`. Any other line is a title above the first record, or else bad.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from othello_env.errors import InputError, InvalidPositionError, excerpt
from othello_env.formats import diagram, obf, transcript
from othello_env.formats.moves import FLAGS, PASSES, scan
from othello_env.formats.records import Entry, Notes, Record, bad_entry
from othello_env.formats.replay import STARTS, is_game
from othello_env.formats.source import Line, Lines, is_filler, is_remark, tidy
from othello_env.formats.tags import MAIN_NAMES, key_of, tag_line, tags_of, with_tags
from othello_env.game.squares import SIZES, board_name

_MAX_CAPTION_LINES = 10
_NO_RECORD = "is neither a position nor a transcript"
_OBF_LINE = re.compile(r"[-XO]{64} [XO];")
_GAME_LINE = re.compile("(?:d3|c4|f5|e6) ?[a-h][1-8]", FLAGS)
_TWO_MOVES = re.compile("(?:[a-h][1-8]){2}", FLAGS)
_BOARD = rf"{obf.DISC}{{8}}(?:[\s/|]?{obf.DISC}){{32}}|[p1-8]{{1,8}}(?:/[p1-8]{{1,8}}){{7}}\s"
_BEFORE_BOARD = re.compile(rf"([^\[]{{1,100}}?)[\s:=;,]++(?={_BOARD}|{obf.SMALL_BOARD})", FLAGS)
# One space is not enough here, or a title that ends in moves would become a game.
_BEFORE_MOVES = re.compile(
    r"(.{1,100}?)(?:\s*+[=:]|\t|\s\s)\s*+(?=(?:\+|\[['\"]|1\.\s*+)?[a-h][1-8])", FLAGS
)
_PART_OF_RECORD = re.compile(rf"(?:[a-h][1-8]\W*+){{2}}|(?:\s?{obf.DISC}){{8}}", FLAGS)
_FIRST_MOVES = {4: "b1|a2|d3|c4", 6: "c2|b3|e4|d5", 8: "d3|c4|f5|e6"}


class FileSize:
    """Checks that a file has one board size, since a cut line of 8x8 can pass for a small board.

    A small board that shows its size, as a FEN does, is free to differ.
    """

    def __init__(self, lines: Lines, taken: Iterable[str] = ()) -> None:
        self._lines, self._taken = lines, list(taken)
        self.size = lines.size if lines.is_size_asked else 0

    def checked(self, parse: Callable[[], Record], text: str) -> Record:
        """The record of a line or a row, unless the file's others have another size."""
        record = parse()
        size = record.position.size
        if size == self.size or self._lines.is_size_asked:
            return record
        if size < 8 and (record.game or obf.shows_size(text, size)):
            return record
        if not self.size:
            # The first line may be the one that is cut, so a small board looks ahead.
            line_count = 0 if size == 8 or self._lines.is_live else 50
            ahead = map(self._lines.peek, range(line_count))
            others = self._taken + [line[1] for line in ahead if line]
            self.size = max([size, *map(_largest_board, others)])
        if size != self.size:
            raise InvalidPositionError(
                f"this is {board_name(size)} in a file of {board_name(self.size)}, so a line may "
                "be cut short; if the file mixes sizes, ask for one"
            )
        return record


def _largest_board(text: str) -> int:
    """The size of the largest board that a line's squares could fill, or 0."""
    if is_remark(text):
        return 0
    runs = re.findall(rf"{obf.DISC}++", re.sub(r"[ /]", "", text), FLAGS)
    length = max((len(run) for run in runs if run.strip("-._*")), default=0)
    return max((each for each in SIZES if each**2 <= length), default=0)


def is_skipped(text: str) -> bool:
    """Whether a tidy line holds nothing: a comment, a ruled line or a board's column letters."""
    if text.startswith(";"):  # A comment, unless it is a table's row with an empty first cell.
        return not any(begins_record(cell.strip(), 8) for cell in text.split(";", 100) if cell)
    return is_filler(text) or diagram.is_column_letters(text)


def begins_record(text: str, size: int) -> bool:
    """Whether a tidy line is meant as a record of one line, sound or not."""
    return (
        (obf.looks_like_position(text) and not diagram.turn_of(text))
        or transcript.looks_like_transcript(text)
        or transcript.looks_like_actions(text, size)
        or _split_label(text, size)[0] != ""
    )


def parse_line(text: str, notes: Notes, size: int, tags: dict[str, str] | None = None) -> Record:
    """A position with its scores, a transcript, or a position and then the moves from it."""
    label, text = _split_label(text, size)
    if obf.looks_like_position(text):
        if side := diagram.turn_of(label):
            text, label = obf.with_side(text, side), ""
        record = _parse_from_position(text, notes)
    elif transcript.looks_like_transcript(text) or transcript.actions_in(text):
        record = transcript.parse_transcript(text, size, notes)
    else:
        raise InputError(f"{excerpt(text)} {_NO_RECORD}")
    if label and key_of(label) not in MAIN_NAMES:
        if record.game is None:
            notes.pass_over("label", label)
        else:
            record = with_tags(record, {"Name": label}, notes)
    return with_tags(record, tags_of(tags), notes) if tags else record


def entries(lines: Lines) -> Iterator[Entry]:
    """Cut plain text into its records."""
    file_size, is_top = FileSize(lines), True
    loose: list[Line] = []  # Lines of words, whose meaning depends on what follows them.
    drawing = None  # The last board, which may get more captions.
    while True:
        if file_size.size == 8 and not drawing and not loose:
            yield from _usual_entries(lines)
        number, text = lines.peek() or (0, "")
        board, text = diagram.find_drawing(lines), tidy(text)
        lines.skip(board.end - number + 1 if board else 1)
        is_line = number > 0 and board is None
        if is_line and is_skipped(text):
            continue
        if is_line and not begins_record(text, lines.size) and (is_top or _has_words(text)):
            if drawing and not drawing.names_side and len(drawing.captions) < _MAX_CAPTION_LINES:
                drawing.captions.append(text)
                continue
            if is_top or len(loose) < _MAX_CAPTION_LINES:
                loose.append((number, text))
                continue
        # A record begins here, or the file ends, which settles what the loose lines are.
        if owner := board or drawing:
            owner.captions += [words for _, words in loose[-_MAX_CAPTION_LINES:]]
            del loose[-_MAX_CAPTION_LINES:]
        if drawing:
            yield f"line {drawing.rows[0].line}", partial(_parse_drawing, drawing, lines.notes)
        is_moves = is_line and _is_transcript(text, lines.size)
        above = [line for line in loose if is_moves and tag_line(line[1])]
        yield from refuse_or_title([line for line in loose if line not in above], lines, is_top)
        drawing, loose, is_top = board, [], False
        if is_line:
            text, tags = _whole_game(number, text, above, lines) if is_moves else (text, {})
            parse = partial(parse_line, text, lines.notes, lines.size, tags)
            yield f"line {number}", partial(file_size.checked, parse, text)
        elif not board:
            return


def _usual_entries(lines: Lines) -> Iterator[Entry]:
    """By far the commonest lines skip the other tests: OBF, and a game that another follows."""
    while line := lines.peek():
        number, text = line
        if _OBF_LINE.match(text):
            parse = partial(_parse_from_position, tidy(text), lines.notes)
        elif lines.is_live or not _GAME_LINE.match(text):
            return
        elif (after := lines.peek(1)) and _GAME_LINE.match(after[1]) and after[1][:2] in text:
            parse = partial(transcript.parse_transcript, tidy(text), lines.size, lines.notes)
        else:
            return
        next(lines)
        yield f"line {number}", parse


def refuse_or_title(loose: list[Line], lines: Lines, is_top: bool) -> Iterator[Entry]:
    """A bad entry for each line that is no record, unless it can be the file's title.

    A title stands above the first record, as `is_top` says, and holds no moves.
    """
    for number, text in loose:
        squares = re.findall("[a-h][1-8]", tidy(text).lower())[:100]
        openings = (squares[at : at + 3] for at in range(len(squares) - 2))
        if not is_top:
            cause = _NO_RECORD
        elif any(is_game(opening, STARTS[lines.size]) for opening in openings):
            cause = "has text before its moves; put = or a tab between them, or # before a title"
        else:
            lines.notes.pass_over("title line", text)
            continue
        yield bad_entry(f"line {number}", f"{excerpt(text)} {cause}")


def _split_label(text: str, size: int) -> tuple[str, str]:
    """A name or a number in front of a record, as in `Tiger = f5d6c3`, and that record."""
    first = re.compile(rf"\W?\W?(?:\d++\W++)?(?:{_FIRST_MOVES[size]})", FLAGS)
    if first.match(text) or _PART_OF_RECORD.match(text) or len(scan(text).by_black) > 1:
        return "", text
    found = _BEFORE_BOARD.match(text)
    if found is None and (found := _BEFORE_MOVES.match(text)):
        moves = text[found.end() :]
        if not first.match(moves) and len(scan(moves).moves) < 2:
            return "", text
    if found is None or _PART_OF_RECORD.search(found[1]):
        return "", text
    return found[1].strip(), text[found.end() :]


def _has_words(text: str) -> bool:
    """Whether a text could be a caption or a label, and hides no moves."""
    has_word = re.search(r"[^\W\d_]{3}", text) and not text.startswith("#")
    return bool(diagram.turn_of(text) or (has_word and not _TWO_MOVES.search(text)))


def _parse_drawing(drawing: diagram.Drawing, notes: Notes) -> Record:
    return _parse_from_position(drawing.as_line(notes), notes)


def _parse_from_position(text: str, notes: Notes) -> Record:
    position, rest = obf.split_position(text)
    if obf.begins_with_score(rest):
        return obf.parse_scores(position, rest)
    words = rest.strip(" \t;,")
    could_be_data = re.search(r"(?i)[-+]\d|[a-h][1-8]|black|white|^pass", words)
    if could_be_data or not _has_words(words):
        return transcript.parse_continuation(rest, position, notes)
    if not re.match(r" ?[;\t]|  ", rest):  # In `Black wins`, the colour is no side to move.
        raise InputError(f"{excerpt(words)} runs on from the side to move; put ; before a label")
    notes.pass_over("label", words)
    return Record(position)


def _is_transcript(text: str, size: int) -> bool:
    record = _split_label(text, size)[1]
    return bool(scan(record).moves) and not obf.looks_like_position(record)


def _whole_game(
    number: int, text: str, above: list[Line], lines: Lines
) -> tuple[str, dict[str, str]]:
    """A game's text, with the lines onto which it is wrapped, and the tags above and below it."""
    tags = dict(filter(None, (tag_line(words) for _, words in above)))
    spacing = number - above[-1][0] if above else 0
    is_wrapped, name = False, ""
    while not lines.is_live and (ahead := _next_content(lines)):
        count, following = ahead
        if not name and _continues(text, following, is_wrapped, lines):
            text += f" {following}"
            is_wrapped = True
        elif spacing and count > spacing:
            break  # A wider gap than that between a game's own lines begins the next game.
        elif (tag := tag_line(following)) and tag[0] not in tags:
            if key_of(tag[0]) != "notes" and begins_record(following, lines.size):
                break
            name, value = tag
            tags[name] = value
            spacing = spacing or count
        elif key_of(name) == "notes" and not tag and _has_words(following):
            tags[name] += f" {following}"
        else:
            break
        lines.skip(count)
    return text, tags


def _next_content(lines: Lines) -> tuple[int, str] | None:
    """The next line that is not blank or a comment, and the lines up to and including it."""
    for index in range(100):
        if (line := lines.peek(index)) is None:
            break
        if not is_filler(text := tidy(line[1])):
            return index + 1, text
    return None


def _continues(text: str, following: str, is_wrapped: bool, lines: Lines) -> bool:
    """Whether a line has more moves of the game above it, and is not a game of its own."""
    so_far, more = scan(_split_label(text, lines.size)[1]), scan(following)
    if re.search("[#%]|//", so_far.rest) or not more.moves or len(so_far.moves) > 128:
        return False
    if so_far.numbers[:1] == [1] and len(so_far.moves) <= 2 * len(so_far.numbers):
        is_next_number = more.numbers[:1] == [so_far.numbers[-1] + 1]
        if is_next_number and len(more.moves) <= 2 * len(more.numbers) + 1:
            return True
    is_taken = more.moves[0] in so_far.moves and more.moves[0] not in PASSES
    if is_taken or so_far.rest.strip(" ,;-"):
        return False
    start = STARTS[lines.size]
    if is_game(so_far.moves + more.moves, start) and (is_wrapped or not is_game(more.moves, start)):
        lines.notes.pass_over("line break", f"{text[-8:]} / {following[:8]}")
        return True
    return False
