"""Where entities are, from what `data get entity @s Pos` says of many at once."""

import re

_NUMBER = r"(-?\d{1,20}\.\d{1,30}(?:E-?\d)?)d"
_PLACE = re.compile(rf" has the following entity data: \[{_NUMBER}, {_NUMBER}, {_NUMBER}\]")


def parse_places(output: str) -> list[list[float]]:
    """A mob that is named after the game's own words can add a place, but not hide one."""
    return [list(map(float, each)) for each in _PLACE.findall(output)]
