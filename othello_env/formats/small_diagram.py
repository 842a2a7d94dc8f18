"""Finding a drawn 6x6 or 4x4 board among other lines.

One short row tells little: `------` is also a ruled line, `****` an ornament and `a,b,c,d` a
table's header. So a small board is known by its rows together, which then travel as one line.
"""

import re
from collections.abc import Iterable
from itertools import islice

from othello_env.formats.diagram import GAP, small_row_width
from othello_env.formats.obf import DISC

_MAX_LINES = 40  # Enough for six rows with a grid and blank lines between them.
_DISCS = re.compile(r"[XOBW]|\*\W*[-._]|[-._]\W*\*", re.IGNORECASE)
_OPENING = re.compile(rf"(?!{DISC}{{8}})[1-6]?{GAP}(?:{DISC}|a{GAP}b)", re.IGNORECASE | re.ASCII)
_COLUMNS = re.compile(rf"{GAP}{GAP.join('abcd')}(?:{GAP}e{GAP}f)?{GAP}", re.IGNORECASE | re.ASCII)


def may_begin(text: str) -> bool:
    """Whether a tidy line could be a small board's column letters or its first row."""
    # Every line of a file is asked, and the first test turns nearly all of them away.
    return bool(_OPENING.match(text) and (small_row_width(text) or _COLUMNS.fullmatch(text)))


def gather(lines: Iterable[tuple[str, bool]]) -> tuple[list[str], int]:
    """The rows of the small board that begins at the first line, if any, and the lines it takes.

    Each tidy line comes with whether it holds nothing when read alone.
    """
    found: list[tuple[int, str, bool]] = []
    letters: list[int] = []
    for number, (text, is_filler) in enumerate(islice(lines, _MAX_LINES), 1):
        if _COLUMNS.fullmatch(text):
            letters.append(number)
            if number > 1:
                break
        elif small_row_width(text):
            found.append((number, text, is_filler))
        elif not is_filler:
            break
    # Dashes are an empty row only where they are laid out like a row with discs.
    lengths = {len(text) for _, text, is_filler in found if not is_filler}
    rows = [(number, text) for number, text, _ in found if len(text) in lengths]
    widths = [small_row_width(text) for _, text in rows if _DISCS.search(text[:60])]
    size = max((4, 6), key=widths.count)
    if widths.count(size) < 2 or 1 not in (*letters, rows[0][0]):
        return [], 0
    # Letters after a board that had none above it begin the next board.
    end = max(rows[-1][0], letters[-1] if 1 in letters else 0)
    if len(rows) >= 2 * size:  # The next board follows at once.
        rows, end = rows[:size], rows[size - 1][0]
    return [text for _, text in rows], end
