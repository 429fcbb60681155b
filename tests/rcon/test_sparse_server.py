"""A server that shares no code with the simulator, and knows only the commonest commands."""

import contextlib
import itertools
import re
import struct
import uuid

import pytest
import trio
from support.rig import open_daemon, refused

from toolkit._base.tasks import open_background

UNKNOWN = "Unknown or incomplete command. See below for error{}<--[HERE]"
STONE = '[{count: 3, Slot: 0b, id: "minecraft:stone"}]'


class SparseServer:
    def __init__(self, folder, lacks):
        self.log = folder / "logs" / "latest.log"
        self.log.parent.mkdir(parents=True)
        self.log.touch()
        self.lacks = lacks
        self.players, self.shown, self.driven = {}, [], []
        self.inventory = STONE
        self._ids = itertools.count(1)

    def write(self, message):
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"[12:00:00] [Server thread/INFO]: {message}\n")

    def join(self, name, address="/192.0.2.1:5"):
        """As in offline mode: no line gives the UUID, and it follows from the name."""
        self.players[name] = uuid.uuid3(uuid.NAMESPACE_OID, name)
        self.write(f"{name}[{address}] logged in with entity id {next(self._ids)} at (1.5, 64.0, 2.5)")

    def leave(self, name):
        del self.players[name]
        self.write(f"{name} lost connection: Disconnected")

    def answer(self, command, executor=None):
        if self.lacks and re.match(self.lacks, command):
            return UNKNOWN.format(command)
        match command.split(" "):
            case ["list", *more]:
                names = (f"{name} ({each})" if more else name for name, each in self.players.items())
                return f"There are {len(self.players)} of a max of 20 players online: {', '.join(names)}"
            case ["execute", "as", who, "run", *rest] if "[" not in who:
                return "".join(self.answer(" ".join(rest), name) for name in self._find(who, executor))
            case ["data", "get", "entity", who, path]:
                found = self._find(who, executor)
                return self._data(found[0], path) if found else "No entity was found"
            case ["tellraw", who, *text]:
                self.shown += [(name, " ".join(text)) for name in self._find(who, executor)]
            case ["player", name, "spawn", *_]:
                self.join(name, "local")
            case ["player", name, "kill"]:
                self.leave(name)
            case ["player", _, "?"]:
                return f"Incorrect argument for command{command}<--[HERE]"
            case ["player", name, *action]:
                self.driven.append((name, *action))
            case _:
                return UNKNOWN.format(command)
        return ""

    def _find(self, who, executor):
        who = executor if who == "@s" else who
        return [name for name, each in self.players.items() if who in ("@a", name, str(each))]

    def _data(self, name, path):
        values = {
            "Pos": "[1.5d, 64.0d, 2.5d]",
            "Rotation": "[0.0f, 50.5f]",
            "Dimension": '"minecraft:overworld"',
            "UUID": "[I; {}, {}, {}, {}]".format(*struct.unpack(">4i", self.players[name].bytes)),
            "Inventory": self.inventory,
        }
        if path not in values:
            return f"Found no elements matching {path}"
        return f"{name} has the following entity data: {values[path]}"

    async def talk(self, stream):
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in stream:
                number, kind = struct.unpack_from("<ii", data, 4)
                body = b"" if kind == 3 else self.answer(data[12:-2].decode()).encode()
                await stream.send_all(
                    struct.pack("<iii", len(body) + 10, number, kind // 3 * 2) + body + b"\0\0"
                )


@contextlib.asynccontextmanager
async def open_sparse(folder, lacks=None, **rcon):
    server = SparseServer(folder / "server", lacks)
    server.join("Wren")
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    rcon |= {"host": "127.0.0.1", "port": listener.socket.getsockname()[1], "password": "any"}
    async with open_background() as nursery:
        await nursery.start(trio.serve_listeners, server.talk, [listener])
        async with open_daemon(folder, settings={"link": "rcon", "rcon": rcon}) as rig:
            yield server, rig


@pytest.mark.parametrize(
    "lacks",
    [None, "list uuids", "list", "execute as @a", "list uuids|execute as @a", r"data get entity \S+ UUID"],
)
async def test_the_main_job_and_the_reads(tmp_path, lacks):
    async with open_sparse(tmp_path, lacks) as (server, rig):
        chats = rig.owner.events("chat")
        server.write("<Wren> where am I?")
        context_id = (await anext(chats))["context_id"]
        context = (await rig.call("context", context_id=context_id))["context"]
        assert (context["name"], context["x"], context["unavailable"]) == ("Wren", 1.5, ["tick", "view"])
        assert (await rig.call("reply", context_id=context_id, text="here"))["delivered"]
        assert [name for name, _ in server.shown] == ["Wren"]
        state = await rig.call("state")
        assert [(each["name"], each["z"]) for each in state["playerList"]] == [("Wren", 2.5)]
        assert (await rig.call("player", player="wren"))["player"]["pitch"] == 50.5
        assert not (await rig.call("player", player="Moss"))["found"]
        items = (await rig.call("inventory", player="Wren"))["items"]
        assert items == [{"slot": 0, "id": "minecraft:stone", "count": 3}]
        assert not (await rig.call("health"))["known"]


async def test_an_inventory_names_the_parts_that_cannot_be_read(tmp_path):
    async with open_sparse(tmp_path, r"data get entity \S+ (equipment|Selected)") as (_, rig):
        found = await rig.call("inventory", player="Wren")
    assert (len(found["items"]), found["unavailable"]) == (1, ["equipment", "selectedSlot"])


async def test_an_inventory_that_was_cut_short_is_never_taken_for_an_empty_one(tmp_path):
    async with open_sparse(tmp_path) as (server, rig):
        server.inventory = STONE[:30] + "..."
        with refused("game_error", "cut its reply short"):
            await rig.call("inventory", player="Wren")


@pytest.mark.parametrize("successor", ["local", "/192.0.2.9:5"])
async def test_the_log_tells_a_body_from_whoever_takes_its_name(tmp_path, successor):
    async with open_sparse(tmp_path) as (server, rig):
        bot = await rig.agent()
        for key in ("body_spawn", "body_action"):
            await rig.call("allow", agent="bot", key=key)
        assert (await bot.call("body_spawn", name="Bot", x=1, y=64, z=2))["fake"]
        await bot.call("body_action", name="Bot", action="jump")
        server.leave("Bot")
        server.join("Bot", successor)
        with refused("forbidden", "did not spawn"):
            await bot.call("body_action", name="Bot", action="attack")
    assert server.driven == [("Bot", "jump")]
