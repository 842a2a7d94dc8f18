"""The dates that Othello files hold, in the ISO form that SGF demands."""

import re
from datetime import UTC, date, datetime

_SGF_DATES = re.compile(r"[0-9]{4}(?:-[0-9]{2}){0,2}(?:,[0-9]{2,4}(?:-[0-9]{2}){0,2})++")
_YEAR_FIRST = re.compile(
    r"([0-9]{4})(?:[-./]([0-9]{1,2}|\?\?)(?:[-./]([0-9]{1,2}|\?\?))?)?(?P<time>[\s_T].*)?"
)
_UNIX_SECONDS = re.compile(r"[0-9]{9,10}")


def iso_date(text: str) -> tuple[str, bool]:
    """As much of a date as is certain, and whether that is all that the text says."""
    text = text.strip()
    if _SGF_DATES.fullmatch(text):
        return text, True
    if _UNIX_SECONDS.fullmatch(text):
        return datetime.fromtimestamp(int(text), UTC).date().isoformat(), False
    found = _YEAR_FIRST.fullmatch(text)
    if found is None:
        return "", not text.strip("?.-")
    year, month, day = (int(part) if part and part != "??" else 0 for part in found.groups()[:3])
    try:
        whole = date(year, month or 1, day or 1).isoformat()
    except ValueError:
        return "", False
    return whole[: 10 if month and day else 7 if month else 4], not found["time"]
