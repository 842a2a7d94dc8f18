"""Pictures of a position: text, SVG and pixels.

Each shows the coordinates, the last move and the mover's legal squares. `marks` writes a short
label, such as a move's score, on a square, and `highlight` tints squares.
"""

import functools
import html
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env.game.position import Position, as_position

if TYPE_CHECKING:
    from PIL import Image

# In pixels. Every picture's side is a multiple of 16, which video encoders want.
CELL, MARGIN = 48, 32
_DISC_RADIUS, _DOT_RADIUS = 20, 5
_OVERSAMPLING = 4
_FONT, _SMALL_FONT = 17, 13

_FRAME, _FELT, _TINT, _LINE = "#23302a", "#2f8a57", "#8aa844", "#1d5c39"
_LETTERING, _LAST_MOVE, _LEGAL = "#d9e4dc", "#e8503a", "#1a5535"
_FILL = {"X": "#17191c", "O": "#f6f4ee"}
_RIM = {"X": "#000000", "O": "#b9b6ab"}
_INK = {"X": "#ffffff", "O": "#17191c", "-": "#ffffff"}
_COLUMNS = "abcdefgh"


class _Square(NamedTuple):
    disc: str  # X, O or -
    legal: bool
    last: bool
    tinted: bool
    label: str


def _squares(
    position: Position,
    last_move: int | None,
    marks: Mapping[int, str] | None,
    highlight: Collection[int],
    legal: bool,
) -> list[_Square]:
    moves = position.legal_moves() if legal else []
    labels = marks or {}
    return [
        _Square(disc, i in moves, i == last_move, i in highlight, str(labels.get(i, "")))
        for i, disc in enumerate(str(position)[: position.size**2])
    ]


def caption(position: Position) -> str:
    """The disc counts and whose turn it is, such as `Black 2, White 2. Black to move.`"""
    black, white = position.black.bit_count(), position.white.bit_count()
    mover = "Black" if position.black_to_move else "White"
    if position.is_over:
        state = "Draw" if black == white else f"{'Black' if black > white else 'White'} wins"
    else:
        state = f"{mover} must pass" if position.must_pass else f"{mover} to move"
    return f"Black {black}, White {white}. {state}."


def board_text(
    position: Position | str,
    last_move: int | None = None,
    marks: Mapping[int, str] | None = None,
    *,
    highlight: Collection[int] = (),
    legal: bool = True,
) -> str:
    """The board and its caption in ASCII: `X` Black, `O` White, `*` legal, `(X)` the last move.

    A highlighted square is in square brackets. A label is cut to three characters, not counting
    a `~` in front, which marks an estimate.

    >>> "(X)" in board_text(Position.initial().play("f5"), last_move=37)
    True
    """
    position, cells = as_position(position), []
    for square in _squares(position, last_move, marks, highlight, legal):
        sign = "*" if square.legal else square.disc.replace("-", ".")
        left, right = "()" if square.last else "[]" if square.tinted else "  "
        label = square.label[:4] if square.label.startswith("~") else square.label[:3]
        cells.append(f"{label:^3}" if label else left + sign + right)
    width = max(map(len, cells))
    cells = [cell.rjust(width) for cell in cells]
    # Scores that fill their cells would run together.
    gap = " " if any(cell[-1].isalnum() for cell in cells) else ""
    n = position.size
    rows = [f"{row + 1} {gap.join(cells[n * row : n * row + n])}".rstrip() for row in range(n)]
    letters = " " + gap.join(letter.rjust(width) for letter in _COLUMNS[:n])
    return "\n".join([letters, *rows, caption(position)])


def _picture_side(size: int) -> int:
    """The width and the height of a board's picture."""
    return size * CELL + 2 * MARGIN


def _centre(square: int, size: int) -> tuple[int, int]:
    row, column = divmod(square, size)
    return MARGIN + column * CELL + CELL // 2, MARGIN + row * CELL + CELL // 2


def _lettering(position: Position) -> list[tuple[int, int, str, int]]:
    """The coordinates and the caption, each with its centre and its font size."""
    size, side = position.size, _picture_side(position.size)
    columns = [(_centre(i, size)[0], MARGIN // 2, _COLUMNS[i], _FONT) for i in range(size)]
    rows = [(MARGIN // 2, _centre(size * i, size)[1], str(i + 1), _FONT) for i in range(size)]
    caption_font = _SMALL_FONT if size == 4 else _FONT
    return [*columns, *rows, (side // 2, side - MARGIN // 2, caption(position), caption_font)]


def _circles(square: _Square) -> list[tuple[int, str, str]]:
    """What is drawn on a square, bottom first: radius, fill and rim."""
    circles = []
    if square.disc != "-":
        circles.append((_DISC_RADIUS, _FILL[square.disc], _RIM[square.disc]))
    if not square.label and (square.last or square.legal):
        colour = _LAST_MOVE if square.last else _LEGAL
        circles.append((_DOT_RADIUS, colour, colour))
    return circles


def board_svg(
    position: Position | str,
    last_move: int | None = None,
    marks: Mapping[int, str] | None = None,
    *,
    highlight: Collection[int] = (),
    legal: bool = True,
    size: int = 336,
) -> str:
    """An `<svg>` element, `size` pixels wide. It has no ids, so a page can hold many.

    >>> board_svg(Position.initial(), marks={37: "+0"})[:4]
    '<svg'
    """
    position = as_position(position)

    def text(x: int, y: int, words: str, height: int, colour: str) -> str:
        style = f'fill="{colour}"' + ("" if height == _FONT else f' font-size="{height}"')
        return f'<text x="{x}" y="{y}" dy=".35em" {style}>{html.escape(words)}</text>'

    def box(x: int, y: int, side: int, colour: str, rounding: int = 0) -> str:
        place = f'x="{x}" y="{y}" width="{side}" height="{side}" rx="{rounding}"'
        return f'<rect {place} fill="{colour}"/>'

    squares = _squares(position, last_move, marks, highlight, legal)
    centres = [_centre(i, position.size) for i in range(len(squares))]
    whole, felt = _picture_side(position.size), position.size * CELL
    parts = [box(0, 0, whole, _FRAME, 10), box(MARGIN, MARGIN, felt, _FELT)]
    parts += [
        box(x - CELL // 2, y - CELL // 2, CELL, _TINT)
        for square, (x, y) in zip(squares, centres, strict=True)
        if square.tinted
    ]
    edges = range(MARGIN, whole - MARGIN + 1, CELL)
    grid = "".join(f"M{MARGIN} {at}h{felt}M{at} {MARGIN}v{felt}" for at in edges)
    parts.append(f'<path d="{grid}" stroke="{_LINE}" stroke-width="2"/>')
    for square, (x, y) in zip(squares, centres, strict=True):
        parts += [
            f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{fill}" stroke="{rim}"/>'
            for radius, fill, rim in _circles(square)
        ]
        if square.label:
            parts.append(text(x, y, square.label, _FONT, _INK[square.disc]))
    parts += [text(*placed, _LETTERING) for placed in _lettering(position)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {whole} {whole}" width="{size:d}" '
        f'height="{size:d}" role="img" aria-label="Othello board. {caption(position)}" '
        f'font-family="sans-serif" font-size="{_FONT}" text-anchor="middle">{"".join(parts)}</svg>'
    )


def board_image(
    position: Position | str,
    last_move: int | None = None,
    marks: Mapping[int, str] | None = None,
    *,
    highlight: Collection[int] = (),
    legal: bool = True,
) -> NDArray[np.uint8]:
    """RGB pixels: (448, 448, 3) on 8x8, with a side of 352 on 6x6 and of 256 on 4x4.

    >>> board_image(Position.initial(6)).shape
    (352, 352, 3)
    """
    from PIL import Image, ImageDraw

    position = as_position(position)
    image = Image.new("RGB", (_picture_side(position.size),) * 2, _FRAME)
    for i, square in enumerate(_squares(position, last_move, marks, highlight, legal)):
        x, y = _centre(i, position.size)
        image.paste(_tile(square), (x - CELL // 2, y - CELL // 2))
    pen = ImageDraw.Draw(image)
    for x, y, words, height in _lettering(position):
        stencil = _stencil(words, height)
        pen.bitmap((x - stencil.width // 2, y - stencil.height // 2), stencil, _LETTERING)
    return np.array(image)


@functools.lru_cache(maxsize=512)
def _tile(square: _Square) -> "Image.Image":
    """One square. Pillow draws jagged circles, so it is drawn large and then reduced."""
    from PIL import Image, ImageDraw

    side = CELL * _OVERSAMPLING
    large = Image.new("RGB", (side, side), _TINT if square.tinted else _FELT)
    pen = ImageDraw.Draw(large)
    pen.rectangle((0, 0, side - 1, side - 1), outline=_LINE, width=_OVERSAMPLING)
    for radius, fill, rim in _circles(square):
        near, far = side // 2 - radius * _OVERSAMPLING, side // 2 + radius * _OVERSAMPLING - 1
        pen.ellipse((near, near, far, far), fill, rim, _OVERSAMPLING)
    tile = large.reduce(_OVERSAMPLING)
    if square.label:
        stencil = _stencil(square.label, _FONT)
        corner = (CELL - stencil.width) // 2, (CELL - stencil.height) // 2
        ImageDraw.Draw(tile).bitmap(corner, stencil, _INK[square.disc])
    return tile


@functools.lru_cache(maxsize=512)
def _stencil(words: str, height: int) -> "Image.Image":
    """Text as a mask, through which any colour can be painted."""
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.load_default(height)
    stencil = Image.new("L", (int(font.getlength(words)) + 2, MARGIN))
    ImageDraw.Draw(stencil).text((stencil.width / 2, MARGIN / 2), words, 255, font, anchor="mm")
    return stencil
