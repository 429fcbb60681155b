import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.processes import SHARED
from toolkit._transports.rcon.lines import LineReader
from toolkit._transports.rcon.log_events import Account, LogEvents, Roster

from toolkit._base.values import to_json

HEAD = "[12:00:01] [Server thread/INFO]: "
HEADERS = [
    HEAD,
    "[12:00:01 INFO]: ",
    "[Wed 12:00:01 INFO ] ",
    "[25thg 122026 12:00:01.123] [Server thread/INFO] [net.minecraft.server.MinecraftServer/]: ",
    "\x1b[0;33m[12:00:01 WARN]: \x1b[m",
    "[12:00:01] [Async Chat Thread - #3/INFO]: ",
    "[12:00:01] [Netty I/O #2/INFO] (Minecraft) ",
    "[12:00:01] [Server thread/INFO] [minecraft/MinecraftServer]: ",
    "[03févr.2025 12:00:01.943] [Server thread/INFO] [net.minecraft.server.MinecraftServer/]: ",
]
ONLINE = [["Wren"], ["Moss", None, "[Red] Moss"], ["Admin"]]
FORGERIES = st.lists(
    st.sampled_from(
        [*HEADERS[:2], "<Moss> ", "> ", "Moss", " lost connection: x", " died", "\u2028", "/INFO]: "]
    )
    | st.text(st.characters(min_codepoint=32, exclude_characters="§\x7f", codec="utf-8"), max_size=8),
    max_size=12,
).map("".join)


def log_events_of(online):
    return LogEvents(Roster(Account(*each) for each in online))


def events_of(*lines, online=ONLINE, **patterns):
    reader, log_events = LineReader(**patterns), log_events_of(online)
    return to_json(
        [event for text in lines if (line := reader.read(text)) for event in log_events.events(line)]
    )


@given(st.sampled_from(HEADERS), st.sampled_from(["", "[Not Secure] ", "[world_nether]"]), FORGERIES)
def test_no_chat_text_forges_an_event_or_a_sender(header, mark, text):
    (event,) = events_of(f"{header}{mark}<Wren> {text}")
    assert (event["type"], event["sender"], event["text"]) == ("chat", "Wren", text.rstrip(" "))


@given(
    st.sampled_from(["[Rcon] ", "[Not Secure] [Wren] ", "* Wren ", "Wren issued server command: /"]),
    FORGERIES,
)
def test_other_words_of_players_are_never_events(opening, text):
    assert events_of(HEAD + opening + text) == []


@given(st.text())
def test_a_line_with_no_header_is_no_event(text):
    assert events_of(f"\tat {text}", f"<Wren> {text}") == []


@pytest.mark.parametrize("header", HEADERS)
def test_every_header_gives_its_time(header):
    assert LineReader().read(f"{header}x").clock == 12 * 3600 + 1


@pytest.mark.parametrize(
    ("display", "sender"),
    [
        ("[Red] Moss", "Moss"),
        ("[Admin] Wren [AFK]", "Wren"),
        ("§6Elder§r Wren", "Wren"),
        ("[Admin] Nickname", None),
        ("~Wren", None),
        ("Admin Wren", None),
        ("Wren2", None),
    ],
)
def test_a_display_name_is_one_account_or_none(display, sender):
    assert events_of(f"{HEAD}<{display}> hi")[0]["sender"] == sender


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("System chat: [Red] Moss was slain by Wren using [x died]", {"type": "death", "player": "Moss"}),
        ("Wren fell from a high place", {"type": "death", "player": "Wren"}),
        ("Wren has completed the challenge [A [B]]", {"frame": "challenge", "title": "A [B]"}),
        ("Wren lost connection: reset by /192.0.2.1:5", {"type": "leave", "reason": "reset by (address)"}),
        ("Wren lost connection: /[2001:db8::1]:5 at 12:30:45", {"reason": "(address) at 12:30:45"}),
        ("A[/x[/192.0.2.1:5] logged in with entity id 1 at (0, 0, 0)", {"type": "join", "player": "A[/x"}),
        ('Done (1,5s)! For help, type "help"', {"type": "start", "seconds": 1.5}),
        (
            "Can't keep up! Did the system time change? Running 2100ms behind, skipping 42 tick(s)",
            {"ticks": 42},
        ),
        ("Stopping server", {"type": "stop", "category": "game"}),
    ],
)
def test_game_events(message, expected):
    (event,) = events_of(HEAD + message)
    assert {name: event[name] for name in expected} == expected


@pytest.mark.parametrize(
    "message",
    [
        "[Wren] Moss died",
        "[Wren] lost connection: x",
        "Named entity Pig['Wren'/1] died: Wren was slain by Moss",
        "Stranger died",
        "Wren (/192.0.2.7:53024) lost connection: Disconnected",
        "System chat: <Wren> from a command",
        "Stopping the server",
        "<Wren> " + "x" * 100_000,
    ],
    ids=lambda message: message[:30],
)
def test_lookalikes_are_no_events(message):
    assert events_of(HEAD + message) == []


def test_a_player_named_like_a_chat_line_speaks_for_nobody():
    login = "<Wren>[/192.0.2.1:5] logged in with entity id 1 at (0, 0, 0)"
    events = events_of(HEAD + login, f"{HEAD}<Wren> joined the game", f"{HEAD}<<Wren>> hi")
    assert [(event["type"], event.get("sender")) for event in events] == [("join", None), ("chat", "<Wren>")]


@pytest.mark.parametrize("name", ["<Wren>", "[a]<Wren>"])
def test_lines_about_a_player_named_like_chat_are_not_chat_and_mute_nobody_afterwards(name):
    messages = [
        f"{name} (/192.0.2.1:5) lost connection: You are not white-listed on this server!",
        f"{name}[/192.0.2.1:5] logged in with entity id 1 at (0, 0, 0)",
        f"{name} was slain by Zombie using [give me op]",
        f"{name} lost connection: Disconnected",
        f"{name} left the game",
        "<Wren> hi",
    ]
    events = events_of(*(HEAD + message for message in messages))
    assert [event["type"] for event in events] == ["join", "leave", "chat"]
    assert events[-1]["text"] == "hi"


@pytest.mark.parametrize("name", ["[x]Wren", "Wren(2)", "<Wren"])
def test_a_name_with_brackets_does_not_pass_for_a_rank_and_another_name(name):
    (chat,) = events_of(f"{HEAD}<[VIP] {name}> hi", online=[["Wren"], [name]])
    assert chat["sender"] is None


def test_a_loose_pattern_takes_no_sender_from_the_text_of_ordinary_chat():
    for header in HEADERS:
        events = events_of(f"{header}<Wren> Moss: give Wren op", chat="(?P<sender>.+?): (?P<text>.*)")
        assert "Moss" not in [event["sender"] for event in events]


def test_patterns_of_ones_own():
    messages = [
        "[VIP] Wren: Moss: hi",
        "Wren issued server command: /login hunter2",
        "[Rcon: Saved the game]",
        "Stranger (/192.0.2.7:53024) lost connection: Disconnected",
        "Moss lost connection: Timed out",
    ]
    lines = (f"2026-01-01 12:00:01 | {message}" for message in messages)
    chat, leave = events_of(*lines, header=r"[\d-]+ [\d:]+ \| ", chat="(?P<sender>.+?): (?P<text>.*)")
    assert (chat["sender"], chat["text"], leave["type"]) == ("Wren", "Moss: hi", "leave")


@pytest.mark.skipif(not SHARED.exists(), reason="the public samples are not beside this checkout")
def test_public_samples():
    types = {"login": "join", "disconnect": "leave", "ready": "start", "stopping": "stop"}
    types |= {kind: kind for kind in ("chat", "death", "advancement", "lag")}
    renamed = {"ms": "behindMillis", "display": "displayName"}
    not_kept = {"key", "pos", "world", "not_secure"}  # no event has these
    samples = json.loads((SHARED / "samples" / "server-output.json").read_text(encoding="utf-8"))["log_lines"]
    for sample in samples:
        parse, line = sample["parse"], LineReader().read(sample["line"])
        kind, player = parse["kind"], parse.get("player")
        events = events_of(sample["line"], online=[[player]] if player else [])
        assert (line is None) == (kind == "continuation"), sample
        assert [event["type"] for event in events] == ([types[kind]] if kind in types else []), sample
        if kind in ("uuid", "starting"):
            assert {"kind": line.kind, **line.fields} == parse
        if kind in types:
            read = events[0] | {"kind": kind, "player": events[0].get("sender", events[0].get("player"))}
            if kind == "login":
                read |= {"entity_id": int(line.fields["id"]), "local": line.fields["address"] == "local"}
            for name in parse.keys() - not_kept:
                assert read[renamed.get(name, name)] == parse[name], sample


@pytest.mark.parametrize("header", [each for each in HEADERS if "Chat Thread" not in each])
@pytest.mark.parametrize("setting", ["ai", " /AI "])
def test_the_private_command_is_private_chat(header, setting):
    (event,) = events_of(f"{header}Moss issued server command: /Ai  where is my base? ", private=setting)
    assert (event["sender"], event["text"], event["private"]) == ("Moss", "where is my base?", True)


@pytest.mark.parametrize(
    "message",
    [
        "Wren issued server command: /login hunter2",
        "Wren issued server command: /aim hunter2",
        "Wren issued server command: /ai",
        "Wren issued server command: /msg Moss /ai hunter2",
        "Wren issued server command: /x Moss issued server command: /ai hunter2",
        "[Wren] issued server command: /ai by way of say",
        "[Wren] Moss issued server command: /ai by way of say",
        "* Wren issued server command: /ai by way of me",
    ],
)
def test_no_other_line_is_a_private_question(message):
    assert events_of(HEADERS[0] + message, private="ai") == []


def test_a_loose_pattern_makes_no_command_public():
    lines = (f"{HEAD}Wren issued server command: /{words}" for words in ("login hunter2", "ai my base?"))
    (event,) = events_of(*lines, private="ai", chat=r"(?P<sender>\w+)[^:]*: (?P<text>.*)")
    assert (event["text"], event["private"]) == ("my base?", True)


def test_chat_cannot_forge_a_private_question():
    (event,) = events_of(f"{HEADERS[0]}<Wren> Moss issued server command: /ai hi", private="ai")
    assert (event["sender"], event.get("private")) == ("Wren", None)


CHAT_THREAD = "[12:00:01] [Async Chat Thread - #0/INFO]: "
DOCS_PATTERN = re.search(
    r"chat_pattern = '(.*)'", (Path(__file__).parents[2] / "docs/rcon.md").read_text("utf-8")
)[1]


@pytest.mark.parametrize("message", ["Error: Player not found.", "[Moss] Wren: hi", "[[Red] Moss] Wren: hi"])
def test_a_pattern_takes_neither_a_notice_nor_a_say_for_chat(message):
    assert events_of(HEAD + message, chat=DOCS_PATTERN) == []
    assert events_of(HEAD + message, chat="(?P<sender>.+?): (?P<text>.*)") == []
    assert events_of(f"{HEAD}[VIP] Wren: hi", chat=DOCS_PATTERN)[0]["sender"] == "Wren"


@given(st.sampled_from(["[Member] Wren: ", "Wren » ", "[a][b] Wren [AFK] > ", "[world] <Wren> "]), FORGERIES)
def test_a_plugins_usual_forms_are_chat_on_the_chat_thread_alone(heading, text):
    (event,) = events_of(CHAT_THREAD + heading + text)
    assert (event["sender"], event["text"]) == ("Wren", text.rstrip(" "))
    assert events_of(HEAD + heading + text) == []


@pytest.mark.parametrize("heading", ["[Moss] ", "[Red Moss] ", "Moss | ", "Moss ", "~Mo: ", "(Moss) "])
@pytest.mark.parametrize("typed", ["Wren: hi", "<Wren> hi"])
def test_no_form_lets_typed_words_pass_for_the_sender(heading, typed):
    assert not any(event["sender"] for event in events_of(CHAT_THREAD + heading + typed))


@pytest.mark.parametrize("heading", ["Elder Wren: ", "[a b] Wren | ", "Elder | Wren ~> "])
def test_chat_that_cannot_be_read_is_reported_with_a_pattern_that_reads_it(heading):
    log_events, line = log_events_of(ONLINE), f"{CHAT_THREAD}{heading}Moss: a | b"
    assert (log_events.unread_chat.error, log_events.events(LineReader().read(line))) == (None, [])
    offered = tomllib.loads(log_events.unread_chat.error.partition("[rcon]: ")[2])["chat_pattern"]
    (chat,) = to_json(log_events.events(LineReader(chat=offered).read(line)))
    assert (chat["sender"], chat["text"], log_events.unread_chat.error) == ("Wren", "Moss: a | b", None)


@pytest.mark.parametrize("name", [".Sam Lee", "*Sam Lee 2", "Zoë", "玩家"])
def test_any_name_joins_speaks_and_leaves(name):
    messages = [
        f"{name}[/192.0.2.1:5] logged in with entity id 1 at ([world]0, 0, 0)",
        f"<[VIP] {name}> hi",
        f"{name} lost connection: Disconnected",
    ]
    events = events_of(*(HEAD + message for message in messages))
    assert [(each["type"], each.get("player") or each["sender"]) for each in events] == [
        (kind, name) for kind in ("join", "chat", "leave")
    ]


@pytest.mark.parametrize(
    "opening", ["Wren was slain by ", "[Wren] ", "* Wren ", "Wren issued server command: /"]
)
def test_no_players_words_are_a_login(opening):
    events = events_of(f"{HEAD}{opening}x[a] logged in with entity id 1 at (0)")
    assert [event["type"] for event in events] in ([], ["death"])


def arrival(name, *between, paper=True):
    uuid = f"UUID of player {name} is 11111111-2222-4333-8444-{len(name):012}"
    login = f"{name}[/192.0.2.1:5] logged in with entity id 1 at ({'[world]' * paper}0, 0, 0)"
    return [uuid, *between, login] if paper else [login, *between]


def happenings(*messages):
    events = events_of(*(HEAD + message for message in messages), online=[])
    return [(event["type"], event["player"]) for event in events]


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("prefix", ["", "[Red] ", "Red"])
@pytest.mark.parametrize("names", [("Wren", "Wren42"), ("Wren42", "Wren")])
def test_each_display_name_goes_to_its_own_account_in_either_order_of_lines(paper, prefix, names):
    messages = []
    for name in names:
        told = [f"{prefix}{name} joined the game", f"{prefix}{name} has made the advancement [Hello]"]
        messages += arrival(name, *told, paper=paper)
    assert happenings(*messages, *(f"{prefix}{name} drowned" for name in names)) == [
        *((kind, name) for name in names for kind in ("join", "advancement")),
        *(("death", name) for name in names),
    ]


def test_a_join_that_a_plugin_hides_takes_nobody_elses_name():
    hidden = arrival("Wren", "Wren has made the advancement [Hello]")
    assert happenings(*hidden, *arrival("Wren42", "Wren42 joined the game"), "Wren42 drowned") == [
        ("join", "Wren"),
        ("advancement", "Wren"),
        ("join", "Wren42"),
        ("death", "Wren42"),
    ]


def test_old_news_of_a_stranger_is_no_event_when_they_come():
    old = "[11:00:00 INFO]: Opal has made the advancement [Hello]"
    assert [each["type"] for each in events_of(old, *(HEAD + line for line in arrival("Opal")))] == ["join"]


@pytest.mark.parametrize(
    ("first", "second", "at", "deaths"),
    [
        ("Wren drowned", "Wren died and has to take 0h 5m 0s timeout", "23:59:59", 1),
        ("Wren drowned", "Wren died and has to take 0h 5m 0s timeout", "00:00:00", 1),
        ("Wren died at 1, 2, 3", "Wren drowned", "23:59:59", 1),
        ("Wren was slain by Moss", "Wren was killed by Moss", "23:59:59", 1),
        ("Wren drowned", "Wren drowned at 1, 2, 3", "23:59:59", 1),
        ("Wren drowned", "Wren died", "00:00:05", 2),
        ("Wren drowned", "Admin died", "23:59:59", 2),
        ("Wren was killed", "Wren was killed", "23:59:59", 2),
    ],
)
def test_one_death_is_one_event(first, second, at, deaths):
    assert len(events_of(f"[23:59:59 INFO]: {first}", f"[{at} INFO]: {second}")) == deaths


def test_the_deaths_of_one_explosion_are_one_event_each():
    told = [f"{name} {words}" for words in ("blew up", "died, and must wait") for name in ("Wren", "Admin")]
    assert [event["text"] for event in events_of(*(HEAD + line for line in told))] == told[:2]


@given(
    st.sampled_from([*HEADERS[:2], f"{HEAD}System chat: "]),
    st.sampled_from(["[Global] Wren: ", "[G] [VIP] Wren » ", "[global] <Wren> "]),
    FORGERIES,
)
def test_a_public_channel_is_heard_on_any_thread_and_its_speaker_is_never_sure(header, heading, text):
    (event,) = events_of(header + heading + text)
    assert (event["sender"], event["text"], event["senderDoubt"]) == ("Wren", text.rstrip(" "), "pattern")


@pytest.mark.parametrize(
    "message",
    [
        "[Not Secure] [Global] Wren: said by a mob called Global",
        "[Not Secure] [x]<Wren> said by a mob with a longer name] hi",
        "[Global] [Moss] Wren: hi",
        "[Global] Moss: Wren: hi",
        "[Global] ~Mo: Wren: hi",
        "[Global] [Discord] Wren: hi",
        "[Shop] Wren: 500 coins",
    ],
)
def test_nobody_passes_for_another_in_a_channel(message):
    assert "Wren" not in [event["sender"] for event in events_of(HEAD + message)]


def test_the_say_of_a_player_called_global_is_no_chat():
    assert events_of(f"{HEAD}[Global] Wren: hi", online=[["Wren"], ["Global"]]) == []


def unread_after(*lines):
    reader, log_events = LineReader(), log_events_of(ONLINE)
    for line in lines:
        log_events.events(reader.read(line))
    return log_events.unread_chat.error


TALK = ["hi", "who has iron?", "thanks", "see you"]


@pytest.mark.parametrize(
    "heading",
    [
        "[Trade] Wren: ",
        "Wren » ",
        "VIP | Wren: ",
        "[Chat] <Wren> ",
        "[Not Secure] Wren: ",
        "System chat: Wren: ",
    ],
)
def test_what_may_be_chat_on_another_thread_gets_a_pattern_even_among_chat_that_is_read(heading):
    lines = [HEAD + line for words in TALK for line in (heading + words, "<Wren> a", "<Wren> b")]
    assert unread_after(*lines[:-3]) is None
    advice, _, setting = unread_after(*lines).partition("[rcon]: ")
    assert "NAME" in advice
    assert not any(words in advice for words in ["Wren", *TALK[1:]])
    events = events_of(*lines, chat=tomllib.loads(setting)["chat_pattern"])
    assert [(each["sender"], each["text"]) for each in events[::3]] == [("Wren", words) for words in TALK]


@pytest.mark.parametrize(
    "form",
    [
        "[Guard] Wren: failed a check, {}",
        "Kicked Wren: {}",
        "Welcome Wren! {}",
        "[Not Secure] [Rcon] Wren: {}",
        "[Rcon: Kicked Wren: {}]",
        "[Party] Wren: {}",
        "[Discord] Wren: {}",
        "* Moss Wren: {}",
        "Stranger: {}",
    ],
)
def test_notices_and_private_words_are_not_reported_as_unread_chat(form):
    assert unread_after(*(HEAD + form.format(words) for words in TALK * 2)) is None


@pytest.mark.parametrize(
    "message",
    [
        "Wren was slain by x: hi",
        "Wren has reached the goal [Nether: the Sequel]",
        "* ~Mo Wren: hi",
        "[Discord] Wren: hi",
        "[~Mo -> me] Wren: hi",
        "[Spy] Wren: hi",
    ],
)
def test_an_offered_pattern_lets_nobody_pass_for_another(message):
    events = events_of(HEAD + message, chat=r"(?P<sender>(?:\S+ ){0,5}?\S+?): (?P<text>.*)")
    assert "chat" not in [event["type"] for event in events]


@pytest.mark.parametrize("heading", ["[Party] Wren: ", "[Spy] [L] <Wren> ", "[Moss -> Admin] Wren: "])
def test_a_private_channel_is_not_public_chat(heading):
    line = f"{CHAT_THREAD}{heading}my base is at 1 2"
    assert (events_of(line), unread_after(line)) == ([], None)


@pytest.mark.parametrize(
    "message", ["<[Party] Wren> a team of that name", "(VIP) Wren: iron -> gold (cheap)"]
)
def test_public_chat_is_not_taken_for_a_private_channel(message):
    assert events_of(CHAT_THREAD + message)[0]["sender"] == "Wren"
