"""What a build is made of: mixes, and families, such as a wood with its stairs, fences and doors."""

import bisect
import functools
import itertools
import re
import struct
from collections.abc import Mapping
from hashlib import blake2s

from attrs import frozen

from toolkit import ToolkitError
from toolkit.gamedata import BlockState, Position

from . import states

MOST_IN_A_MIX, MOST_SWAPS = 8, 32
_TRUNKS = ("log", "wood", "stem", "hyphae", "leaves")
_FORMS = """planks stairs slab wall fence fence_gate door trapdoor button pressure_plate shelf sign wall_sign
    hanging_sign wall_hanging_sign wool carpet bed banner wall_banner concrete terracotta stained_glass
    stained_glass_pane""".split()  # noqa: SIM905
_MEMBER = re.compile(rf"(stripped_)?(.+?)_({'|'.join((*_FORMS, *_TRUNKS))})")
_STANDS_IN = {
    "fence": "wall",
    "wall": "fence",
    "log": "stem",
    "stem": "log",
    "wood": "hyphae",
    "hyphae": "wood",
}
_SHARE = re.compile(r"\s*(?:(\d{1,3}(?:\.\d+)?)\s*%)?(.*)", re.S | re.A)


@frozen
class Mix:
    states: tuple[str, ...]
    bounds: tuple[float, ...]  # the weights, added up

    def at(self, position: Position, copy: int = 0) -> str:
        """The same on every run and machine."""
        if len(self.states) == 1:
            return self.states[0]
        luck = int.from_bytes(blake2s(struct.pack("<4q", *position, copy), digest_size=4).digest()) / 2**32
        return self.states[bisect.bisect(self.bounds, luck * self.bounds[-1])]


def _shares(text: str) -> list[tuple[str | None, str]]:
    parts = re.split(r",(?![^[{]*[]}])", text)
    return [(share[1], share[2]) for share in map(_SHARE.fullmatch, parts) if share]


def mix(text: str, version: int) -> Mix:
    """From a block, or from `70%stone,30%andesite`. Those with no share divide the rest."""
    shares = _shares(text)
    blocks = tuple(states.parsed(block, version) for _, block in shares)
    given = [float(share) for share, _ in shares if share]
    rest = (100 - sum(given)) / max(len(shares) - len(given), 1)
    weights = [float(share or rest) for share, _ in shares]
    if len(shares) > MOST_IN_A_MIX or min(weights) <= 0:
        raise ToolkitError(
            "bad_request", f"A mix has up to {MOST_IN_A_MIX} blocks, each with a share above 0%."
        )
    return Mix(blocks, tuple(itertools.accumulate(weights)))


def _family_and_form(name: str) -> tuple[str, str]:
    """The form of planks, and of any whole block, is empty."""
    if member := _MEMBER.fullmatch(name):
        return member[2], member[3].replace("planks", "")
    return re.sub(r"(?<=brick)s$|(?<=tile)s$|_block$", "", name), ""


@functools.lru_cache(4096)
def kin(name: str, form: str) -> str | None:
    """The block of that form in the same family, if there is one."""
    family, own = _family_and_form(name)
    names = [f"{family}_{each}" for each in (form, _STANDS_IN.get(form, form))]
    names = names if form else [f"{family}_planks", family, f"{family}s", f"{family}_block"]
    if found := next((each for each in names if BlockState(each).is_listed), None):
        return found
    block = BlockState(name)
    if block.is_listed or not block.type:
        return None
    if name.endswith("_planks") or own == form:  # a newer wood
        return names[0]
    if own == "stairs" and form in ("slab", ""):  # newer stairs always come with a slab
        return f"{family}_slab" + "[type=double]" * (not form)
    return None


@functools.lru_cache(4096)
def cut(state: str, piece: str) -> str:
    """That material as a piece such as `stairs[facing=east]`, `slab` or `whole`, if it comes so."""
    form, _, properties = piece.partition("[")
    block = BlockState.parse(state)
    if not (name := kin(block.name, form.replace("whole", ""))):
        return state
    made = block if name == block.name else BlockState.parse(name)
    return made.replace(**BlockState.parse(f"{form}[{properties}").properties).text


def like(state: str, model: str) -> str:
    """With all the model's properties that it can have, such as its facing."""
    block, old = BlockState.parse(state), BlockState.parse(model).properties
    return block.replace(
        **{key: old[key] for key in old if old[key] in block.choices.get(key, ())} | block.properties
    ).text


def checked_swap(swap: Mapping[str, str], version: int) -> dict[str, str]:
    """Each name is a block's, or a family's such as `oak`."""

    if len(swap) > MOST_SWAPS or max(map(len, swap)) > 256:
        raise ToolkitError("bad_request", f"swap takes up to {MOST_SWAPS} names of blocks.")

    def name(text: str) -> str:
        word = BlockState.parse(text.strip().lower().replace(" ", "_")).name
        is_family = not BlockState(word).is_listed and any(
            BlockState(f"{word}_{form}").is_listed for form in ("stairs", "wool")
        )
        return word if is_family else BlockState.parse(states.parsed(text, version)).name

    return {name(old): name(new) for old, new in swap.items()}


def swapped(state: str, swap: Mapping[str, str]) -> str:
    """A whole block takes its family along, but only a wood's own name takes its logs."""
    name = BlockState.parse(state).name
    family, form = _family_and_form(name)
    if new := swap.get(name):
        is_family = not BlockState(new).type
        if is_family or (form in ("stairs", "slab") and _family_and_form(new)[0] != family):
            new = kin(new, form) or new
    else:
        heads = (old for old in swap if _family_and_form(old) == (family, ""))
        old = next((old for old in heads if form not in _TRUNKS or old == family), None)
        if not (old and (new := kin(swap[old], form))):
            return state
        new = f"stripped_{new}" if name.startswith("stripped_") else new
    return like(new, state)


def swapped_text(text: str, swap: Mapping[str, str], version: int) -> str:
    """Of a block or a mix, as a step has it."""

    def one(block: str) -> str:
        old = states.parsed(block, version)
        return block if (new := swapped(old, swap)) == old else new.removeprefix("minecraft:")

    return ",".join(f"{share}%" * bool(share) + one(block) for share, block in _shares(text))
