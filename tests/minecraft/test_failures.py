import pytest

from toolkit._minecraft.replies import is_failure, is_unknown_command, verdict_of

UNKNOWN = ["Unknown or incomplete command. See below for error", "fly<--[HERE]"]


@pytest.mark.parametrize(
    "output",
    [
        UNKNOWN,
        ["Incorrect argument for command", "weather snow<--[HERE]"],
        ["A text of some later version", "...k 1 2 3 x<--[HERE]"],
        ["Unknown block type 'minecraft:stoen'"],
        ["No player was found", "No player was found"],
        ["That position is not loaded"],
        ["No blocks were filled"],
        ["Too many blocks in the specified area (maximum 32768, specified 40000)"],
        ["Found no elements matching Foo"],
        ["Nothing changed. The player already is an operator"],
        ["Unable to modify player data"],
        ["Wren is not holding any item"],
        ["[Red] Wren is not riding any vehicle"],
        ["<Red> Wren [AFK] is already riding [Blue] Moss"],
        ["§6Command Help: §f/give\n§6Description: §fGive a player an item.\n"],
        ["Test failed"],
        ["Monsters cannot be summoned in Peaceful difficulty"],
        [
            "Saving the game (this may take a moment!)",
            "Unable to save the game (is there enough disk space?)",
        ],
        ["§cError:§4 Player not found.\n"],
        ["Error executing: list (null)"],
        ["Player Wren is already logged on"],
        ["§cI'm sorry, but you do not have permission to perform this command.\n"],
    ],
)
def test_errors_are_failures_apart_or_glued(output):
    assert is_failure(output)
    assert is_failure(["".join(output)])


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Changed the block at 1, 2, 3",
        "Test passed",
        "Saving the game (this may take a moment!)Saved the game",
        'Pig has the following entity data: "No entity was found<--[HERE]"',
        "No entity was found has the following entity data: 1b",
        "Unknown has 3 experience levels",
        "Unknown Soldier has 3 experience levels",
        "[Server] No player was found",
        "[Server] look<--[HERE]",
        "[Server] Wren is not riding any vehicle",
        "[Red] Wren has 1 tags: x is not riding any vehicle",
        "You whisper to Wren: Moss is not holding any item",
        "Summoned new Could not set the block",
    ],
)
def test_output_that_only_quotes_an_error_is_no_failure(message):
    assert not is_failure([message])


def test_the_commands_own_words_are_no_failure():
    assert not is_failure(["Team prefix set to <--[HERE]"], 'team modify a prefix "<--[HERE]"')


@pytest.mark.parametrize(
    ("command", "output", "verdict"),
    [
        ("execute as Wren run setblock 0 0 0 air", [], "unconfirmed"),
        ("execute in a positioned as Wren run kill @s", [""], "unconfirmed"),
        ("execute unless entity Wren run seed", [], "unconfirmed"),
        ("execute at Wren run setblock ~ ~ ~ air", ["Changed the block at 1, 2, 3"], None),
        ('execute in a positioned 1 2 3 run tellraw @a "hi"', [], None),
        ("execute if entity Wren", ["Test failed"], "failed"),
        ("ride Wren dismount", ["[Red] Wren is not riding any vehicle"], "failed"),
        ("execute as Red run say Wren is not holding any item", ["[Red] Wren is not holding any item"], None),
        ("list", ["There are 20 of a max of 20 players online: a, b..."], "truncated"),
        ("tag Wren list", ["Wren has 40 tags: a, b, ..."], "truncated"),
        ("x", ['A has the following entity data: {a: "b...B has the following entity data: 1b'], "truncated"),
        ("x", ["A has the following entity data: [I; 1, <...>]"], "truncated"),
        ("x", ['A has the following entity data: {a: "wait..."}'], None),
        ("kick Wren so...", ["Kicked Wren: so..."], None),
    ],
)
def test_verdicts(command, output, verdict):
    assert verdict_of(output, command) == ({verdict: True} if verdict else {})


def test_unknown_commands():
    assert is_unknown_command(UNKNOWN)
    assert is_unknown_command(["Unknown or incomplete command, see below for errorfly<--[HERE]"])
    assert is_unknown_command(['Unknown command. Type "/help" for help.\n'])
    assert not is_unknown_command(["Unknown item 'a'"])
    assert not is_unknown_command(["Unknown command has the following entity data: 1b"])


def test_recorded_replies(recordings, sample_replies):
    records = [(r["request"], r["reply"]) for r in recordings if r["via"] == "rcon"]
    records += [(sample["command"], sample["reply"]) for sample in sample_replies]
    failed = [command.split()[0] for command, reply in records if is_failure([reply], command)]
    assert failed == ["kill", "player", "setblock"]
