"""What a player carries."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from toolkit import Call, Effect, Game, operation
from toolkit._base.values import Json, Record
from toolkit.formats import ReplyError, Truncated, parse_data, snbt

from .players import Lookup, Who, find_online

MAX_DETAIL_BYTES = 2000  # a book or a full shulker box would crowd out everything else
_WORN = {103: "head", 102: "chest", 101: "legs", 100: "feet", -106: "offhand"}  # slots until 1.21.5


class Item(Record, frozen=True, kw_only=True):
    slot: int | None = None
    id: str | None
    count: int
    components: Any = None
    unavailable: list[str] | None = None


class Contents(Record, frozen=True):
    name: str | None
    uuid: str | None
    selected_slot: int | None
    items: list[Item]
    equipment: dict[str, Item]


class Inventory(Lookup[Contents], frozen=True, tag="inventory"):
    found: bool
    name: str | None = None
    uuid: str | None = None
    selected_slot: int | UnsetType | None = UNSET
    items: list[Item] | None = None
    equipment: dict[str, Item] | None = None
    unavailable: list[str] | None = None


class _PlayerLeftError(Exception):
    pass


@operation(effect=Effect.READ, requires=["state"], vantage="server", timeout=60)
async def inventory(call: Call, player: Who) -> Inventory:
    """What a player carries and wears. Slots 0 to 8 are the hotbar."""
    call.scope.check_player(player)
    absent = Inventory(found=False, error=f"no online player matches {player}")
    if not (online := await find_online(call.game, player)):
        return await absent.with_file(call, player, _saved)
    data = _PlayerData(call.game, online.target)
    try:
        carried = await data.carried()
        worn = await data.if_told("equipment", data.worn) or {}
        selected = await data.if_told("selectedSlot", lambda: data.get("SelectedItemSlot"))
    except _PlayerLeftError:
        return absent
    return Inventory(
        True, online.name, online.uuid, selected, *_sorted(carried, worn), data.unavailable or None
    )


def _saved(name: str | None, uuid: str | None, data: Json) -> Contents:
    carried = {int(item["Slot"]): _describe(item) for item in data.get("Inventory", ())}
    worn = {place: _describe(item) for place, item in data.get("equipment", {}).items()}
    return Contents(name, uuid, data.get("SelectedItemSlot"), *_sorted(carried, worn))


def _sorted(carried: dict[int, Item], worn: dict[str, Item]) -> tuple[list[Item], dict[str, Item]]:
    """Into items and equipment."""
    items = [replace(carried[slot], slot=slot) for slot in sorted(carried) if slot not in _WORN]
    return items, worn | {place: carried[slot] for slot, place in _WORN.items() if slot in carried}


class _PlayerData:
    """Where the server cuts an answer short, as Paper does, this asks for its parts."""

    def __init__(self, game: Game, target: str) -> None:
        self._game = game
        self._target = target
        self.unavailable: list[str] = []

    async def if_told(self, field: str, read: Callable[[], Awaitable[Any]]) -> Any:
        try:
            return await read()
        except ReplyError:
            self.unavailable.append(field)
            return None

    async def get(self, path: str) -> Any:
        output = "".join(await self._game.command(f"data get entity {self._target} {path}"))
        if output.startswith("Found no elements matching"):
            return None
        if output == "No entity was found":
            raise _PlayerLeftError
        if len(replies := parse_data(output)) != 1:
            raise ReplyError("The server's answer is not the data asked for", output)
        return replies[0].value

    async def carried(self) -> dict[int, Item]:
        try:
            return {int(item["Slot"]): _describe(item) for item in await self.get("Inventory") or ()}
        except Truncated:
            paths = {slot: f"Inventory[{{Slot:{slot}b}}]" for slot in (*range(36), *_WORN)}
            if not (items := await self._each(paths)):  # what was cut short was not empty
                raise
            return items

    async def worn(self) -> dict[str, Item]:
        try:
            return {place: _describe(item) for place, item in (await self.get("equipment") or {}).items()}
        except Truncated:
            return await self._each({place: f"equipment.{place}" for place in _WORN.values()})

    async def _each(self, paths: dict[Any, str]) -> dict[Any, Item]:
        return {key: item for key, path in paths.items() if (item := await self._item(path))}

    async def _item(self, path: str) -> Item | None:
        try:
            return _describe(item) if (item := await self.get(path)) else None
        except Truncated:
            kind = await self.get(f"{path}.id")
        count = await self.get(f"{path}.count") or await self.get(f"{path}.Count")
        try:
            details = await self.get(f"{path}.components") or await self.get(f"{path}.tag")
        except Truncated:
            details = snbt.loads(snbt.FOLD)
        return _describe({"id": kind, "count": count, "components": details}) if kind else None


def _describe(item: Json) -> Item:
    """One form for items from before and after 1.20.5."""
    described = Item(id=item.get("id"), count=int(item.get("count") or item.get("Count") or 1))
    details = item.get("components", item.get("tag"))
    if snbt.is_folded(details) or len(msgspec.json.encode(snbt.plain(details))) > MAX_DETAIL_BYTES:
        return replace(described, unavailable=["components"])
    return replace(described, components=snbt.plain(details)) if details else described
