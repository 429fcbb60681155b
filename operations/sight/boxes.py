"""A box of blocks in words."""

import itertools
import string
from collections import Counter

import numpy as np
from msgspec.structs import replace

from toolkit import ToolkitError
from toolkit.gamedata import AIR, UNKNOWN, Box
from toolkit.worlds import Blocks, Dimension

from .fairness import in_sight
from .results import BoxInfo
from .viewpoint import Players

MAX_SIDE, MAX_BLOCKS = 384, 1 << 20
MAX_DRAWN = 8192
MAX_COUNTS = 40
BURIED = "buried"

_FIXED = {AIR: ".", UNKNOWN: "?", BURIED: "#"}
_SYMBOLS = (
    string.ascii_letters + string.digits + "!$%&()*+-/:;<=>@[]^_{|}~" + "".join(map(chr, range(0x410, 0x450)))
)


def describe_box(dimension: Dimension, box: Box, players: Players | None, *, layers: bool) -> BoxInfo:
    """With `players`, what none of them could see is given as `buried`."""
    if box.volume > MAX_BLOCKS or max(box.size) > MAX_SIDE:
        size = " by ".join(f"{side:,}" for side in box.size)
        limit = f"at most {MAX_BLOCKS:,} blocks, and {MAX_SIDE} on a side"
        raise ToolkitError("too_large", f"This box is {size}. A box may have {limit}.")
    blocks = dimension.blocks(box)
    ids, palette = blocks.ids.astype(np.int32), (*blocks.palette, BURIED)
    if players is not None:
        ids[~in_sight(dimension, blocks, players) & (ids != 0)] = len(palette) - 1
    states = Counter({palette[index]: count for index, count in enumerate(np.bincount(ids.ravel()).tolist())})
    states = +states  # without those that the box does not hold
    counts: Counter[str] = Counter()
    for state, count in states.items():
        counts[state.partition("[")[0]] += count
    shown = dict(counts.most_common(MAX_COUNTS))
    if len(counts) > MAX_COUNTS:
        shown["other"] = box.volume - sum(shown.values())
    result = BoxInfo(list(box), not blocks.unknown, shown, why_unknown(blocks))
    if not layers:
        return result
    if box.volume > MAX_DRAWN or len(states.keys() - _FIXED) > len(_SYMBOLS):
        limit = f"{MAX_DRAWN:,} blocks and {len(_SYMBOLS)} states"
        return replace(result, note=f"Layers are drawn for at most {limit}. Ask for a smaller box.")
    symbols = _symbols([state for state, _ in states.most_common()])
    drawn = np.array([symbols.get(state, " ") for state in palette])[ids]
    return replace(
        result,
        palette={symbol: state for state, symbol in symbols.items()},
        order="By y. Rows run north to south (z), each west to east (x).",
        layers=_merged([["".join(row) for row in layer] for layer in drawn.tolist()], box.y1),
    )


def why_unknown(blocks: Blocks) -> str | None:
    if not blocks.unknown:
        return None
    (x, z), why = next(iter(blocks.unknown.items()))
    others = f", with {len(blocks.unknown) - 1} more" if len(blocks.unknown) > 1 else ""
    return f"Chunk {x}, {z} is not known{others}. {why}"


def _symbols(states: list[str]) -> dict[str, str]:
    """Where it is free, a block has a letter of its own name, which a model reads more easily."""
    symbols: dict[str, str] = {}
    free = dict.fromkeys(_SYMBOLS)
    for state in states:
        initial = state.partition(":")[2][:1]
        symbols[state] = _FIXED.get(state) or next(s for s in (initial, initial.upper(), *free) if s in free)
        free.pop(symbols[state], None)
    return symbols


def _merged(layers: list[list[str]], y: int) -> dict[str, list[str]]:
    merged = {}
    for rows, alike in itertools.groupby(layers):
        count = len(list(alike))
        merged[f"{y}..{y + count - 1}" if count > 1 else str(y)] = rows
        y += count
    return merged
