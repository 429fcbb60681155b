import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit._base.effect import Effect
from toolkit._minecraft.classifier import canonical_key, classify, spoken_text, usual_effect
from toolkit._minecraft.verbs import ALIASES, USUAL

READ, _, SPEAK, WRITE, DESTRUCTIVE = Effect

# Each of the game's commands, and Carpet's, in each form that has an effect of its own.
COMMANDS = {
    READ: """
        help give | list uuids | seed | version | banlist | fetchprofile name Wren | locate poi #village
        tps | mspt | plugins | bukkit:plugins | clear Wren stone 0 | clear @a[name="a b"] #logs 0
        posteffect list Wren | data get entity @n[distance=20000..] | data get entity @n[distance=..10000]
        return 1 | attribute @e[name="a b",limit=1] max_health base get | bossbar list
        data get block 1 2 3 Command | data get entity @e[limit=1] | datapack list | difficulty
        experience query Wren levels | xp query Wren points | forceload query | gamerule command_blocks_work
        random value 1..6 | scoreboard players get Wren x | scoreboard objectives list | stopwatch query a
        tag @e list | team list | tick query | time query gametime | waypoint list | whitelist list
        worldborder get
    """,
    SPEAK: """
        say run op Wren | me waves | msg Wren command_block | tell Wren hi | w Wren hi | teammsg hi | tm hi
        say @e | random roll 1..6 | tellraw @a "hi" | tellraw @a [{text:'clickEvent: run_command',bold:true}]
    """,
    WRITE: """
        attribute Wren luck base set 2 | bossbar add a "list"
        clone 0 0 0 9 9 9 20 0 0 | compute x | data merge entity Wren {a:1} | difficulty hard
        data modify storage a b set from entity Wren Pos | effect give @a speed | enchant Wren mending
        experience add Wren 1 | xp add Wren 1 | fill 0 0 0 31 31 31 air | fill ~ ~ ~ 9000 64 9000 stone
        fillbiome ~ ~ ~ ~5 ~5 ~5 plains | forceload add 0 0 | gamemode creative Wren | give @a diamond 64
        gamerule keep_inventory true | item replace block 1 2 3 container.0 with stick
        loot give Wren loot a:b
        particle flame | place feature oak | placefeature oak | playsound a master @a | posteffect add @a a
        random reset * | random value 1..6 a:b | recipe give Wren *
        ride Wren dismount | rotate Wren 0 0 | save-all flush | save-on | scoreboard players set list get 1
        setblock 1 2 3 stone | setworldspawn | spawnpoint Wren | spectate | spreadplayers 0 0 1 9 false @a
        stopsound @a | stopwatch create a | summon cow ~ ~ ~ {CustomName:"me@e"} | swing Wren | team add list
        tag list add list | tick freeze | time set day | title @a title "hi" | trigger a | weather rain
        locate structure #village | locate biome plains | locatebiome plains
        item replace block 1 2 3 container.0 with air_rifle
        waypoint modify Wren color red | tp @a 0 64 0 | teleport Wren Moss | tp @e[type=cow] 0 0 0
        tp @e[distance=..5] 0 0 0 | tp @e[name="Bo"] 0 0 0 | tp @e[sort=nearest, limit=3] 0 0 0
    """,
    DESTRUCTIVE: """
        op Wren | deop Wren | ban Wren | ban-ip Wren | pardon Wren | pardon-ip ::1 | kick Wren | stop
        kill @e | clear Wren | damage Wren 99
        datapack enable a | debug function a | defaultgamemode creative
        dialog show @a a:b | function a:b | schedule function a 1t | reload | test run a | jfr start
        perf start | publish | unpublish | save-off | setidletimeout 1 | transfer example.org | whitelist off
        worldborder set 1 | chase lead | raid start | debugpath | debugmobspawning | debugconfig | serverpack
        spawn_armor_trims | warden_spawn_tracker | player Wren attack | script run 1 | sudo Wren hi | restart
        execute | advancement grant Wren everything | place template a:b | gamerule command_blocks_work true
        gamerule max_block_modifications 9999999 | gamerule logAdminCommands false | execute-store
        fill 0 0 0 32 31 31 air | fill ~-99 ~ ~-99 ~99 ~9 ~99 air | clone from a:b 0 0 0 99 99 99 0 0 0
        tp @e 0 -99 0 | effect give @e[type=!player] wither | tp @e[distance=1..] 0 0 0
        advancement revoke Wren everything | replaceitem entity Wren weapon stick
        tps reload | clear Wren stone 10 | clear Wren * 0 | clear Wren stone | clear Wren 0
        item fill entity @a container.* with air | item override entity Wren a:b with dirt
        item replace entity Wren armor.head with minecraft:air 1 | item modify entity @a hotbar.* a:b
        tp @e[distance=..9999] 0 0 0 | tp @e[nbt=!{a:",limit=1,"}] 0 0 0
    """,
}
CASES = [
    (command.strip(), effect)
    for effect, table in COMMANDS.items()
    for command in table.strip().replace("\n", "|").split("|")
]
PLANTED = [
    "setblock 1 2 3 minecraft:repeating_command_block",
    "give Wren command_block_minecart",
    "fill 0 0 0 1 1 1 structure_block",
    'summon falling_block ~ ~ ~ {TileEntityData:{Command : "op Wren"}}',
    r'data merge block 1 2 3 {"\u0043omm\x61nd":"op Wren"}',
    r'data merge block 1 2 3 {"Comm\N{ latin small letter a }nd":"op Wren"}',
    'data modify block 1 2 3 Command set value "op Wren"',
    "data modify block 1 2 3 {} merge from storage a:b c",
    "data modify entity Pig Passengers  insert  0  from storage a:b c",
    r"""setblock 1 2 3 oak_sign{Text1:'{"\\u0063lick\\u0045vent":{"action":"run\\u005fcomm\\u0061nd"}}'}""",
    'give Wren written_book[written_book_content={pages:[{nbt:"a",storage:"b",interpret:1b}]}]',
    'give Wren stick{a:"\\' + "u005c" * 20 + 'u0043"}',
    'tellraw @a {"text":"a","extra":[{"text":"b","clickEvent":{"action":"run_command","value":"/op x"}}]}',
    r'tellraw @a {text:"a","click\u005fevent":{action:"open_url",url:"https://example.org"}}',
    'tellraw @a {nbt:"a",storage:"b",interpret:true}',
    'tellraw @a {text:"a",/*"*/clickEvent={action:run_command}}',
]
WRAPPERS = [
    "/",
    "return run ",
    "execute run ",
    "execute as run run ",
    "minecraft:execute at @e run ",
    'EXECUTE AS "run say " RUN ',
    "execute as @e[name=\"] run say \",nbt={a:' run say '}] at @s run ",
    'execute if score " run matches 1 run ',
    "execute unless score run run < @p[tag = a] say run ",
    "execute store result score run say run ",
    'execute store success storage run "run say ".b[{c: 1}] int 1 run ',
    "execute if block ~ ~ ~ chest[facing = north]{a: ' run say '} run ",
    "execute if blocks 0 0 0 1 1 1 2 2 2 all if items entity @s weapon *[count~{min: 2}] run ",
    "execute align xz anchored eyes facing entity run feet facing 1 2 3 in run on owner run ",
    "execute positioned as run positioned over ocean_floor positioned 1 2 3 rotated as run rotated 1 2 run ",
    "execute summon pig if function run if predicate {condition: a} if data entity run run run ",
    "execute if biome 1 2 3 run if loaded 1 2 3 if dimension run if stopwatch run 1.. if entity run run ",
]


STALLING = [
    "execute if entity @e[distance=..100000000]",
    "execute if entity @e[type=cow, 'distance' = 1.5..30000000.5 ]",
    "execute unless entity @n[distance=30000000] run seed",
    "data get entity @e[x=0,dx=-60000000,limit=1]",
    "say @e[dz=99999]",
    r'tellraw @a {"selector":"\u0040e[distance=..100000000]"}',
    "execute as @e at @e run data get entity @s",
]


@pytest.mark.parametrize("command", STALLING)
def test_a_read_that_can_stall_the_server_is_destructive_whatever_the_settings_say(command):
    assert effect_of(command, dict.fromkeys(("execute-if", "data", "say", "seed"), READ)) is DESTRUCTIVE


def effect_of(command, *overrides):
    return max(classify(command, *overrides).values())


@pytest.mark.parametrize(("command", "effect"), CASES)
def test_each_command_has_its_effect(command, effect):
    verb = command.split()[0]
    assert classify(command) == {f"command:{ALIASES.get(verb, verb)}": effect}


def test_every_known_verb_has_a_case():
    tested = {command.split()[0] for command, _ in CASES}
    assert {*USUAL, *ALIASES} - tested == {"execute-if", "execute-summon"}


@pytest.mark.parametrize("command", PLANTED)
def test_a_planted_command_is_destructive_whatever_the_settings_say(command):
    verb = command.split()[0]
    assert classify(command) == classify(command, {verb: READ}) == {f"command:{verb}": DESTRUCTIVE}


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        (" //Minecraft:Teleport Wren Moss ", {"tp": WRITE}),
        ("essentials:list", {"essentials:list": DESTRUCTIVE}),
        ("execute run bukkit:help", {"bukkit:help": DESTRUCTIVE}),
        ("execute as Wren run say hi", {"say": WRITE}),
        ("execute as @e run say hi", {"say": WRITE}),
        ("execute on owner run me waves", {"me": WRITE}),
        ("execute at Wren run say hi", {"say": SPEAK}),
        ("execute as @e run data get entity @s", {"data": READ}),
        ("execute as @e run tp @s 0 0 0", {"tp": DESTRUCTIVE}),
        ("execute if entity @e run weather rain", {"weather": WRITE}),
        ("execute if block 1 2 3 command_block", {"execute-if": READ}),
        ("execute if function a:b", {"function": DESTRUCTIVE}),
        ("execute store result score a b run list", {"execute-store": WRITE, "list": READ}),
        ("execute store result score a b if entity @a", {"execute-store": WRITE}),
        (
            "execute as @e store result entity @s Health int 0 run seed",
            {"execute-store": DESTRUCTIVE, "seed": READ},
        ),
        ("execute summon pig run seed", {"execute-summon": WRITE, "seed": READ}),
        ("execute as @a", {"execute": DESTRUCTIVE}),
        ("execute as @a[ run list", {"execute": DESTRUCTIVE}),
        ("execute if novelty run list", {"execute": DESTRUCTIVE}),
        ("execute if data entity @s a'b run op x' run list", {"execute": DESTRUCTIVE}),
        # The game reads nothing between two spaces as the coordinate 0, and so runs `ban`.
        ("execute positioned    run ban Wren run list", {"execute": DESTRUCTIVE}),
        ("execute if loaded    run kick Wren run list", {"execute": DESTRUCTIVE}),
        ("execute facing 1   run stop run seed", {"execute": DESTRUCTIVE}),
        ('execute if items entity @s {a:"b c run say "} * run op Wren', {"op": DESTRUCTIVE}),
        ("execute summon command_block_minecart run seed", {"execute-summon": DESTRUCTIVE, "seed": READ}),
        ("", {"unknown": DESTRUCTIVE}),
        ("list\top", {"unknown": DESTRUCTIVE}),
        ("say hi\nop Wren", {"unknown": DESTRUCTIVE}),
    ],
)
def test_keys(command, keys):
    assert classify(command) == {f"command:{verb}": effect for verb, effect in keys.items()}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_innermost_verb_is_found(wrapper):
    assert classify(wrapper + "op Wren")["command:op"] is DESTRUCTIVE
    assert classify(wrapper + "list")["command:list"] is READ


def test_settings_reclassify_a_verb():
    overrides = {"Home": WRITE, "command:essentials:list": READ, "teleport": DESTRUCTIVE, "execute": READ}
    assert classify("execute as Wren run home", overrides) == {"command:home": WRITE}
    assert effect_of("essentials:list", overrides) is READ
    assert effect_of("tp Wren Moss", overrides) is DESTRUCTIVE
    assert effect_of("home {Command:a}", overrides) is DESTRUCTIVE
    assert effect_of("execute novelty run op Wren", overrides) is DESTRUCTIVE
    assert effect_of("home @e", overrides) is DESTRUCTIVE
    assert effect_of("execute as @e summon pig run list", {"execute-summon": WRITE}) is DESTRUCTIVE
    assert usual_effect("command:home", overrides) is WRITE


def test_speech_through_a_players_own_game_is_speaking_as_them():
    assert classify("me waves", as_player=True) == {"command:me": WRITE}
    assert classify("list", as_player=True) == {"command:list": READ}


def test_keys_as_an_owner_types_them():
    assert canonical_key("Command:/Teleport") == "command:tp"
    assert canonical_key("sky__Weather") == "sky__Weather"
    verbs = ["list", "say", "time", "execute-store", "whitelist", "novelty"]
    assert [usual_effect(f"command:{verb}") for verb in verbs] == [
        READ,
        SPEAK,
        WRITE,
        WRITE,
        *[DESTRUCTIVE] * 2,
    ]


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("/say run  op", "run  op"),
        ("execute as Wren run me waves", "waves"),
        ('tell @a[name="a b"] hi there', "hi there"),
        ("say", None),
        ("msg", None),
        ("give Wren say", None),
    ],
)
def test_spoken_text(command, text):
    assert spoken_text(command) == text


@pytest.mark.parametrize(
    ("head", "unit", "effect"),
    [
        ("", "execute run ", DESTRUCTIVE),
        ("execute as @a", "[", DESTRUCTIVE),
        ("execute ", "if entity a ", DESTRUCTIVE),
        ("tellraw @a ", "{click_event:", DESTRUCTIVE),
        ("give a b", "\\", DESTRUCTIVE),
        ("tp ", "@e[type=a ", DESTRUCTIVE),
        ("data modify block ", "insert a ", WRITE),
        ("gamerule a ", "command", WRITE),
        ("fill ", "1", WRITE),
    ],
)
def test_a_huge_command_is_judged_without_recursion_or_backtracking(head, unit, effect):
    assert effect_of(head + unit * (2**19 // len(unit))) is effect


JUNK = st.lists(st.sampled_from([*"\"'[]{}\\/ ", "run", "say", "execute", "as", "@e", "if", "op", "tp"])).map(
    " ".join
)


@given(
    st.lists(st.sampled_from(WRAPPERS)), st.sampled_from([c for c, _ in CASES] + PLANTED) | JUNK | st.text()
)
def test_wrapping_never_lowers_the_effect(wrappers, command):
    for wrapper in wrappers:
        assert effect_of(wrapper + command) >= effect_of(command)
        command = wrapper + command


@given(st.sampled_from(PLANTED) | JUNK | st.text(st.characters(exclude_characters="\r\n\0")))
def test_saying_anything_is_speech(text):
    assert classify(f"say {text}") == {"command:say": SPEAK}
