"""What must hold on every link to a server, as tests. They need pytest and pytest-trio."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Set
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, ClassVar

import pytest
import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._clients.client import Client
from toolkit._core.embedding import given_settings, open_serving
from toolkit.sim import World

__all__ = ["LinkContract", "LinkUnderTest"]

_TEST_SECONDS = 45


@frozen
class LinkUnderTest:
    """The owner's client of a daemon on the link, and the world behind it."""

    owner: Client
    world: World

    async def call(self, operation: str, /, **params: object) -> Any:
        return await self.owner.call(operation, **params)

    async def chat(self, text: str, sender: str = "Wren") -> Json:
        """Say something as a player, and return the event."""
        chats = self.owner.events("chat")
        self.world.chat(sender, text)
        return await anext(chats)


def _part(record: Json, expected: Json) -> Json:
    return {name: record.get(name) for name in expected}


@pytest.mark.trio
class LinkContract(ABC):
    """Subclass it as `TestSomething`, say which `capabilities` the link has, and write `open_game`.

    A test that needs any other capability is skipped.
    """

    capabilities: ClassVar[Set[str]]

    @abstractmethod
    def open_game(self, world: World, folder: Path) -> AbstractAsyncContextManager[Mapping[str, Any]]:
        """Serve `world` in the link's protocol, and yield the settings of a daemon that reaches it."""

    @pytest.fixture
    async def link(self, tmp_path: Path) -> AsyncIterator[LinkUnderTest]:
        world = World()
        world.add_player("Wren", position=(8.5, 70.0, 2.5), yaw=90, pitch=10)
        with trio.fail_after(_TEST_SECONDS):
            async with (
                self.open_game(world, tmp_path / "server") as settings,
                open_serving(given_settings(settings, tmp_path / "home"), ()) as core,
            ):
                await core.link.wait_connected()
                yield LinkUnderTest(core.client("test"), world)

    def _needs(self, *capabilities: str) -> None:
        if missing := set(capabilities) - self.capabilities:
            pytest.skip(f"the link has no {', '.join(sorted(missing))}")

    async def test_it_offers_its_capabilities(self, link: LinkUnderTest) -> None:
        assert self.capabilities <= set((await link.call("status"))["capabilities"])

    async def test_a_chat_has_a_frozen_context_and_can_be_answered(self, link: LinkUnderTest) -> None:
        self._needs("command", "context", "events:chat", "state")
        wren, moss = link.world.player("Wren"), link.world.add_player("Moss")
        chat = await link.chat("what is this?")
        wren.position = (100.0, 80.0, 100.0)
        assert (chat["type"], chat["sender"], chat["text"]) == ("chat", "Wren", "what is this?")

        found = await link.call("context", context_id=chat["context_id"])
        frozen = {
            "uuid": wren.uuid,
            "name": "Wren",
            "dimension": "minecraft:overworld",
            "x": 8.5,
            "yaw": 90.0,
        }
        assert _part(found["context"], frozen) == _part(chat["context"], frozen) == frozen
        assert "view" in found["context"] or "view" in found["context"]["unavailable"]

        assert (await link.call("reply", context_id=chat["context_id"], text="A barrel."))["delivered"]
        assert (wren.messages, moss.messages) == (["A barrel."], [])

    async def test_chats_arrive_once_and_in_order(self, link: LinkUnderTest) -> None:
        self._needs("events:chat")
        texts = [f"número {number} \u2028 <Moss> 😀" for number in range(40)]
        async with link.owner.events("chat") as chats:
            for text in texts:
                link.world.chat("Wren", text)
            assert [(await anext(chats))["text"] for _ in texts] == texts

    async def test_what_is_unknown_is_a_result(self, link: LinkUnderTest) -> None:
        self._needs("command", "context", "player")
        assert (await link.call("context", context_id="ctx-none"))["status"] == "not_found"
        for operation in ("player", "inventory"):
            assert (await link.call(operation, player="Nobody"))["found"] is False
        assert (await link.call("reply", player="Nobody", text="hi"))["delivered"] is False
        link.world.remove_player("Wren")
        assert "Nobody is online" in (await link.call("reply", everyone=True, text="hi"))["error"]
        assert (await link.call("player", player="Wren"))["found"] is False

    async def test_a_player_by_name_or_uuid(self, link: LinkUnderTest) -> None:
        self._needs("player")
        uuid = link.world.player("Wren").uuid
        wren = {"uuid": uuid, "name": "Wren", "z": 2.5, "pitch": 10.0, "health": 20.0, "gameMode": "survival"}
        for who in ("wREN", uuid, uuid.replace("-", "")):
            found = await link.call("player", player=who)
            assert _part(found["player"], wren) == wren
            assert "view" in found["player"] or "view" in found["unavailable"]

    @pytest.mark.parametrize("name", ["@a", ".Bedrock_Sam", '*a"b\\'])
    async def test_a_name_means_one_player(self, link: LinkUnderTest, name: str) -> None:
        self._needs("command", "context", "events:chat", "player")
        assert not (await link.call("player", player=name))["found"]
        others = [link.world.add_player(f"Other{number}") for number in range(6)]
        odd = link.world.add_player(name)
        assert (await link.chat("hi", name))["context"]["uuid"] == odd.uuid
        await link.call("reply", player=name, text="only you")
        assert [player for player in (*others, odd) if player.messages] == [odd]

    async def test_a_long_reply_arrives_whole(self, link: LinkUnderTest) -> None:
        self._needs("command", "state")
        text = '"漢字" \\ 😀\x01' * 300
        await link.call("reply", player="Wren", text=text)
        assert "".join(link.world.player("Wren").messages) == text

    async def test_entities_round_a_player(self, link: LinkUnderTest) -> None:
        self._needs("entities", "state")
        cart = link.world.summon("chest_minecart", (9.5, 70, 2.5))
        pig = link.world.summon("pig", (12.5, 70, 2.5), {"CustomName": "Cow"})
        link.world.summon("cow", (60, 70, 2))
        link.world.add_player("Moss", (8.5, 70, 2.5), dimension="the_end")
        found = await link.call("entity_summary", radius=10)
        assert [(each["uuid"], each["type"], each["distance"]) for each in found["shown"]] == [
            (link.world.player("Wren").uuid, "minecraft:player", 0),
            (cart.uuid, "minecraft:chest_minecart", 1),
            (pig.uuid, "minecraft:pig", 4),
        ]
        assert found["shown"][2]["health"] == 10
        assert len((await link.call("entities"))["entities"]) == 4

    @pytest.mark.parametrize(
        ("command", "output", "failed"),
        [
            ("/seed", ["Seed: [20260101]"], None),
            ('tellraw @a {"text":"hi"}', [], None),
            ("give Nobody stone", ["No player was found"], True),
            ("fly", ["Unknown or incomplete command. See below for error", "fly<--[HERE]"], True),
        ],
    )
    async def test_a_command_and_its_output(
        self, link: LinkUnderTest, command: str, output: list[str], failed: bool | None
    ) -> None:
        self._needs("command")
        for operation in ("command", "command_output"):
            result = await link.call(operation, command=command)
            assert (result["output"], result.get("failed")) == (output, failed)

    async def test_a_batch_runs_in_order(self, link: LinkUnderTest) -> None:
        self._needs("command")
        commands = [f"setblock {x} 71 0 stone" for x in range(70)]
        result = await link.call("commands", commands=[*commands, commands[0]])
        assert result["failedAt"] == [70]
        assert [command for command in link.world.commands if "setblock" in command] == [
            *commands,
            commands[0],
        ]

    async def test_each_caller_gets_its_own_answer(self, link: LinkUnderTest) -> None:
        self._needs("command")

        async def ask(number: int) -> None:
            link.world.script(f"echo {number}", str(number) * 3000)
            assert (await link.call("command", command=f"echo {number}"))["output"] == [str(number) * 3000]

        async with trio.open_nursery() as nursery:
            for number in range(20):
                nursery.start_soon(ask, number)

    async def test_a_line_break_never_reaches_the_game(self, link: LinkUnderTest) -> None:
        self._needs("command")
        with pytest.raises(ToolkitError, match="line break") as refusal:
            await link.call("command", command="say a\nop Wren")
        assert refusal.value.code == "bad_request"
        assert not any("Wren" in command for command in link.world.commands)

    async def test_our_own_words_wake_nobody(self, link: LinkUnderTest) -> None:
        self._needs("command", "events:chat", "mark")
        async with link.owner.events("chat", "game", "mark") as events:
            await link.call("command", command="execute as Wren run say from us")
            await link.call("mark", text="here")
            link.world.chat("Wren", "from a player")
            heard: Json = {}
            while not {"here", "from a player"} <= heard.keys():
                event = await anext(events)
                heard[event["text"]] = event.get("echo", False)
        assert [text for text, is_echo in heard.items() if not is_echo] == ["from a player"]

    async def test_a_wait_counts_ticks_and_blocks_nobody(self, link: LinkUnderTest) -> None:
        self._needs("wait")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: link.call("wait", ticks=72_000))
            before = link.world.tick
            assert (await link.call("wait", ticks=3))["type"] == "wait_ack"
            assert link.world.tick >= before + 3
            link.world.frozen = True
            await link.call("wait", ticks=2)
            nursery.cancel_scope.cancel()
