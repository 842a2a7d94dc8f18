"""What a reader has to tell about a file that it could read."""

from collections import Counter

from othello_env.errors import excerpt

_EXAMPLES = 3


class Notes:
    """Counts of the text that no record keeps, and of results that the board belies.

    `place` is that of the record being parsed.
    """

    def __init__(self) -> None:
        self.place = ""
        self.wrong_results = 0
        self.is_windows_1252 = False
        self.side_column = ""  # One that gave the side to move, though its name does not say so.
        self._first_wrong_result = ""
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def pass_over(self, kind: str, text: str) -> None:
        """Count a piece of text, such as a caption, under a noun for its kind."""
        self._counts[kind] += 1
        examples = self._examples.setdefault(kind, [])
        if len(examples) < _EXAMPLES and text not in examples:
            examples.append(text)

    def doubt_result(self, claimed: str, counted: str) -> None:
        """Count a finished game whose stated result is not that of its last board."""
        if not self.wrong_results:
            self._first_wrong_result = f"{self.place}: stated {claimed}, counted {counted}"
        self.wrong_results += 1

    def phrases(self) -> list[str]:
        """The notes in words."""
        phrases = [
            f"passed over {counted(count, kind)} "
            f"({', '.join(excerpt(text, 40) for text in self._examples[kind])})"
            for kind, count in self._counts.items()
        ]
        if self.side_column:
            phrases.append(f"took column {self.side_column} as the side to move")
        if self.wrong_results:
            phrases.append(
                f"the last board belies the result of {counted(self.wrong_results, 'game')} "
                f"({self._first_wrong_result})"
            )
        return phrases


# For a caller that parses one record, and has nobody to tell.
UNHEARD = Notes()


def counted(count: int, noun: str) -> str:
    """A number and its noun, such as `2 games`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
