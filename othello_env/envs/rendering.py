"""The render modes that every env offers."""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.envs.core import Episodes
from othello_env.errors import require_choice
from othello_env.game.drawing import board_image, board_text

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2


def picture(episodes: Episodes, lane: int) -> NDArray[np.uint8]:
    """A lane's board. A video has one frame a step, so the move before the last is marked too."""
    squares = episodes.last_placements(lane)
    return board_image(episodes.position(lane), _last(squares), highlight=squares[:-1])


def _text(episodes: Episodes, lane: int) -> str:
    return board_text(episodes.position(lane), _last(episodes.last_placements(lane)))


def _last(squares: list[int]) -> int | None:
    return squares[-1] if squares else None


class Renderer:
    """Draws a lane. `human` is a window if pygame can open one, and otherwise text on stdout."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else require_choice("render_mode", mode, RENDER_MODES)
        self._pygame: Any = None
        self._clock: Any = None
        self._tried_window = False

    def render(self, episodes: Episodes, lane: int = 0) -> Any:
        """Text, pixels or None, as the mode has it."""
        if self.mode is None:
            return None
        if self.mode == "ansi":
            return _text(episodes, lane)
        if self.mode == "rgb_array":
            return picture(episodes, lane)
        if not self._tried_window:
            self._open_window()
        if self._pygame is None:
            sys.stdout.write(_text(episodes, lane) + "\n\n")
            return None
        pygame = self._pygame
        pygame.display.init()  # another env may have closed the process's one window
        pixels, window = picture(episodes, lane).swapaxes(0, 1), pygame.display.get_surface()
        if window is None or window.get_size() != pixels.shape[:2]:
            window = pygame.display.set_mode(pixels.shape[:2])
        pygame.display.set_caption("Othello")
        pygame.surfarray.blit_array(window, pixels)
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(RENDER_FPS)
        return None

    def _open_window(self) -> None:
        self._tried_window = True
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            import pygame

            pygame.display.init()
        except (ImportError, RuntimeError):
            return
        # With no screen, SDL falls back on a driver that shows nothing.
        asked_for = os.environ.get("SDL_VIDEODRIVER")
        if pygame.display.get_driver() in ("offscreen", "dummy") and not asked_for:
            pygame.display.quit()
        else:
            self._pygame, self._clock = pygame, pygame.time.Clock()

    def close(self) -> None:
        """Close the window."""
        if self._pygame is not None:
            self._pygame.display.quit()
        self._pygame, self._tried_window = None, False

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)
