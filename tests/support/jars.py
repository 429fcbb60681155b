"""Server jars with a few recipes, in the form of any version."""

import io
import json
import zipfile

DATA_VERSIONS = {"1.20.1": 3463, "1.20.5": 3837, "1.21.1": 3953, "1.21.4": 4189, "26.1": 4786, "26.2": 4903}
WOODS = ("oak", "birch", "spruce", "jungle")
TAGS = {"planks": [f"{wood}_planks" for wood in WOODS], "coals": ["coal", "charcoal"]}
TAGS |= {f"{wood}_logs": [f"{wood}_log", f"{wood}_wood"] for wood in WOODS}
NINE = ["aaa"] * 3
# Each is a result, its count, a pattern or a type, and the ingredients that the letters a, b, c stand for.
CRAFTING = [
    ("piston", 1, ["aaa", "bcb", "bdb"], "#planks", "cobblestone", "iron_ingot", "redstone"),
    ("sticky_piston", 1, ["a", "b"], "slime_ball", "piston"),
    ("stick", 4, ["a", "a"], "#planks"),
    ("torch", 4, ["a", "b"], ["coal", "charcoal"], "stick"),
    ("bow", 1, [" ab", "a b", " ab"], "stick", "string"),
    ("dispenser", 1, ["aaa", "aba", "aca"], "cobblestone", "bow", "redstone"),
    ("iron_pickaxe", 1, ["aaa", " b ", " b "], "iron_ingot", "stick"),
    ("iron_block", 1, NINE, "iron_ingot"),
    ("iron_ingot", 1, NINE, "iron_nugget"),
    ("iron_ingot", 9, "crafting_shapeless", "iron_block"),
    ("iron_nugget", 9, "crafting_shapeless", "iron_ingot"),
    ("redstone_block", 1, NINE, "redstone"),
    ("redstone", 9, "crafting_shapeless", "redstone_block"),
    ("leather", 1, ["aa", "aa"], "rabbit_hide"),
    ("book", 1, "crafting_shapeless", "paper", "paper", "paper", "leather"),
    ("ender_eye", 1, "crafting_shapeless", "ender_pearl", "blaze_powder"),
    *((f"{wood}_planks", 4, "crafting_shapeless", f"#{wood}_logs") for wood in WOODS),
]
OTHERS = [
    ("iron_ingot", 1, "smelting", "raw_iron"),
    ("iron_ingot", 1, "smelting", "iron_ore"),
    ("iron_nugget", 1, "smelting", ["iron_pickaxe", "iron_axe"]),
    ("stone_slab", 2, "stonecutting", "stone"),
    (
        "netherite_axe",
        1,
        "smithing_transform",
        "netherite_upgrade_smithing_template",
        "diamond_axe",
        "netherite_ingot",
    ),
]
ENGLISH = {"item.minecraft.ender_eye": "Eye of Ender", "item.minecraft.diamond": "Diamond"}


def full(name):
    return name if ":" in name else f"#minecraft:{name[1:]}" if name.startswith("#") else f"minecraft:{name}"


def recipe(version, item, count, how, *ingredients):
    number = DATA_VERSIONS[version]

    def ingredient(each):
        if isinstance(each, list):
            return list(map(ingredient, each))
        if number >= 4080:
            return full(each)
        return {"tag": full(each)[1:]} if each.startswith("#") else {"item": full(each)}

    given = list(map(ingredient, ingredients))
    data = {"type": full(how if isinstance(how, str) else "crafting_shaped")}
    data["result"] = {"id" if number >= 3837 else "item": full(item)} | (
        {"count": count} if count > 1 else {}
    )
    if not isinstance(how, str):
        data |= {"pattern": how, "key": dict(zip("abcdefghi", given, strict=False))}
    elif how == "crafting_shapeless":
        data["ingredients"] = given
    elif how == "smithing_transform":
        data |= zip(("template", "base", "addition"), given, strict=True)
    else:
        data["ingredient"] = given[0]
        if number < 3837:
            data |= {"result": full(item), "count": count}
    return data | ({"result": full(item)} if number >= 4786 and count == 1 else {})


def data_files(version, recipes=(), tags=None, namespace="minecraft"):
    plural = "s" * (DATA_VERSIONS[version] < 3953)
    files = {
        f"data/{namespace}/recipe{plural}/{each[0].rpartition(':')[2]}_{n}.json": recipe(version, *each)
        for n, each in enumerate(recipes)
    }
    for name, values in (tags or {}).items():
        files[f"data/minecraft/tags/item{plural}/{name}.json"] = {"values": list(map(full, values))}
    return files


def game_files(version, recipes=CRAFTING + OTHERS):
    about = {"world_version": DATA_VERSIONS[version], "pack_version": {"data": 61}}
    return data_files(version, recipes, TAGS) | {
        "version.json": about,
        "assets/minecraft/lang/en_us.json": ENGLISH,
    }


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as jar:
        for name, content in files.items():
            jar.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return buffer.getvalue()


def write_jar(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(zipped(files))
