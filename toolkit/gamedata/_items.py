"""A stack of items, read from its NBT in any version's form."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

from toolkit._base.errors import clipped
from toolkit._base.loose import as_int, as_list, dig
from toolkit._base.values import Json, Record
from toolkit.gamedata._text import MAX_LINE, plain_text, short_id
from toolkit.gamedata._versions import V1_21_5

SINGLE_ITEMS = ("Book", "RecordItem", "item")  # in a lectern, a jukebox and a pot
_MAX_HELD, _MAX_ENCHANTMENTS, _MAX_TEXT = 128, 16, 300

# ruff: noqa: C408
_TOOLS = dict(wooden=59, stone=131, copper=190, iron=250, golden=32, diamond=1561, netherite=2031)
_ARMOURS = dict(leather=5, copper=11, chainmail=15, iron=15, golden=7, diamond=33, netherite=37, turtle=25)
_PIECES = dict(helmet=11, chestplate=16, leggings=15, boots=13)
_DURABILITY = {
    **{
        f"{material}_{tool}": uses
        for material, uses in _TOOLS.items()
        for tool in ("sword", "pickaxe", "axe", "shovel", "hoe", "spear")
    },
    **{f"{material}_{piece}": a * b for material, a in _ARMOURS.items() for piece, b in _PIECES.items()},
    **dict(bow=384, crossbow=465, trident=250, mace=500, shield=336, elytra=432, shears=238, brush=64),
    **dict(fishing_rod=64, flint_and_steel=64, wolf_armor=64),
    **dict(carrot_on_a_stick=25, warped_fungus_on_a_stick=100),
}


class Item(Record, frozen=True, kw_only=True):
    """`name` and `text` are players' words."""

    slot: int | None = None
    id: str
    count: int
    name: str | None = None
    enchantments: dict[str, int] | None = None  # with their levels; a book's too
    damage: int = 0
    uses_left: int | None = None  # of a damaged item whose durability is known
    potion: str | None = None
    text: str | None = None  # of a book
    holds: dict[str, int] | None = None

    @classmethod
    def read(cls, nbt: Json, version: int = 0, *, slot: int | None = None) -> Self:
        """Without the data version, a name that looks like JSON is taken for it."""
        details = nbt.get("components", nbt.get("tag"))

        def part(*names: str) -> Any:
            """The first that it has. Components are in lower case, and the tags before 1.20.5 are not."""
            found = (dig(details, f"minecraft:{name}" if name.islower() else name) for name in names)
            return next(filter(None, found), None)

        book = part("written_book_content", "writable_book_content") or details
        name = part("custom_name") or dig(details, "display", "Name") or part("item_name")
        pages = (plain_text(_raw(page), version, _MAX_TEXT) for page in as_list(dig(book, "pages"))[:10])
        is_unbreakable = part("Unbreakable") or dig(details, "minecraft:unbreakable") is not None
        damage = 0 if is_unbreakable else as_int(part("damage", "Damage"))
        durability = as_int(part("max_damage")) or _DURABILITY.get(short_id(nbt.get("id")) or "")
        potion = part("potion_contents", "Potion")
        held: Counter[str] = Counter()
        for each in items_inside(nbt)[:_MAX_HELD]:
            held[clipped(each["id"], MAX_LINE)] += count_of(each)
        return cls(
            slot=slot,
            id=clipped(str(nbt.get("id")), MAX_LINE),
            count=count_of(nbt),
            name=plain_text(name, version) or plain_text(_raw(dig(book, "title")), V1_21_5) or None,
            enchantments=_levels(part("stored_enchantments", "StoredEnchantments"))
            or _levels(part("enchantments", "Enchantments")),
            damage=damage,
            uses_left=max(durability - damage, 0) if damage and durability else None,
            potion=short_id(dig(potion, "potion") or potion),
            text=clipped(" ".join(pages).strip(), _MAX_TEXT) or None,
            holds=dict(held) or None,
        )


def items_inside(item: Json) -> list[Json]:
    """The NBT of what a shulker box, a bundle or a mod's backpack holds."""
    if is_a_mods(item):
        return [stack for key, part in item.items() for stack in stacks_in(part, key)]
    held = [
        *(dig(entry, "item") for entry in as_list(dig(item, "components", "minecraft:container"))),
        *as_list(dig(item, "components", "minecraft:bundle_contents")),
        *as_list(dig(item, "tag", "BlockEntityTag", "Items")),
        *as_list(dig(item, "tag", "Items")),
    ]
    return list(filter(is_item, held))


def stacks_in(value: Any, key: str = "") -> Iterator[Json]:
    """The items in a block entity, under whatever name the game or a mod keeps them."""
    if isinstance(value, dict):
        if is_stack(value, key):
            if value["id"] != "minecraft:air":  # as some mods write an empty slot
                yield value
        elif isinstance(item := value.get("Item"), dict) and isinstance(count := value.get("Count"), int):
            yield from stacks_in(item | {"count": count})  # a drawer holds more than a stack can count
        elif key != "Bees":
            for name, part in value.items():
                yield from stacks_in(part, name)
    elif isinstance(value, list):
        for part in value:
            yield from stacks_in(part, key)


def count_of(stack: Json) -> int:
    return as_int(stack.get("count", stack.get("Count")), 1)


def is_a_mods(data: Json) -> bool:
    return str(data.get("id")).rpartition(":")[0] not in ("", "minecraft")


def is_item(value: Any) -> bool:
    """For what is in an item's place. An empty place may hold nothing, or air."""
    return isinstance(dig(value, "id"), str) and value["id"] != "minecraft:air"


def is_stack(value: Json, key: str) -> bool:
    """For what may be anything with an id."""
    is_counted = key in SINGLE_ITEMS or not {"Slot", "count", "Count"}.isdisjoint(value)
    return is_counted and isinstance(value.get("id"), str)


def _levels(saved: Any) -> dict[str, int] | None:
    """A list until 1.20.4, a map under `levels` until 1.21.4, and then the map itself."""
    levels = saved.get("levels", saved) if isinstance(saved, dict) else None
    listed = [(dig(each, "id"), dig(each, "lvl")) for each in as_list(saved)]
    pairs = [*levels.items()] if isinstance(levels, dict) else listed
    named = ((short_id(name), as_int(level)) for name, level in pairs[:_MAX_ENCHANTMENTS])
    return {name: level for name, level in named if name and level} or None


def _raw(filterable: Any) -> Any:
    return dig(filterable, "raw") or filterable
