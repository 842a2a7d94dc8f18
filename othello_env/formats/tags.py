"""A game's tags: the names that other programs give them."""

import re
from collections.abc import Mapping

from othello_env.formats.records import Notes, Record
from othello_env.formats.source import tidy
from othello_env.game.record import Game

# What a column, a key or a label is called that holds the record itself.
MAIN_NAMES = {"moves", "gamemoves", "movelist", "transcript", "position", "board"}
_TAG_OF = {name.lower(): name for name in ("Event", "Site", "Date", "Round", "Result")}
_TAG_OF |= {"tournament": "Event", "tournamentname": "Event", "eventname": "Event", "year": "Date"}
_TAG_OF |= {
    form.format(color.lower()): color
    for color in ("Black", "White")
    for form in ("{}", "{}player", "{}name", "{}playername", "player{}")
}
_RESULT_OF = {"black": "1-0", "white": "0-1", "draw": "1/2-1/2"}
_OTHER_KEYS = re.compile(
    r"(?:black|white)(?:dis[ck]s|score|rating|elo)|notes?|comments?|memo|winner|score|opening|time"
)


def key_of(name: str) -> str:
    """A name without its case and punctuation, so that `Black_Player` is `blackplayer`."""
    return re.sub(r"[\W_]", "", tidy(name).lower())


def is_tag(name: str) -> bool:
    """Whether a name is one that programs give to a game's tag."""
    return key_of(name) in _TAG_OF or _OTHER_KEYS.fullmatch(key_of(name)) is not None


def tag_line(text: str) -> tuple[str, str] | None:
    """The name and the value of a line such as `Black: Ann`."""
    name, colon, value = text.partition(":")
    return (name.strip(), value.strip()) if colon and is_tag(name) else None


def standard_names(names: list[str]) -> list[str]:
    """The tag for each name. Of two names for one tag, the plainer gets it and the other stays."""
    tags = list(names)
    for key, tag in _TAG_OF.items():
        found = [index for index, name in enumerate(names) if key_of(name) == key]
        if found and (tag not in tags or tag == names[found[0]]):
            tags[found[0]] = tag
    return tags


def tags_of(values: Mapping[str, str]) -> dict[str, str]:
    """Another program's names and values as tags, with any result in our form."""
    tags = dict(zip(standard_names(list(values)), values.values(), strict=True))
    name_of = {key_of(name).replace("disks", "discs"): name for name in tags}
    if "Result" in tags:
        tags["Result"] = _RESULT_OF.get(tags["Result"].lower(), tags["Result"])
    elif "blackdiscs" in name_of and "whitediscs" in name_of:
        counts = tags.pop(name_of["blackdiscs"]), tags.pop(name_of["whitediscs"])
        # An unfinished game may have -1 or 0 for both.
        if all(map(str.isdecimal, counts)) and counts != ("0", "0"):
            tags["Result"] = "-".join(counts)
    return {tag: value for tag, value in tags.items() if value}


def with_tags(record: Record, tags: Mapping[str, str], notes: Notes) -> Record:
    """A game's record with more tags, which replace any of the same name."""
    game = record.as_game()
    for tag, value in game.tags.items():
        if tags.get(tag, value) != value:
            notes.pass_over("label", value)
    return Record(record.position, Game(game.start, game.moves, {**game.tags, **tags}))
