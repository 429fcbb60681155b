import contextlib
import json
import uuid

import attrs
import pytest
from support.rig import Clock, Rig, open_daemon, open_linked_game, refused, until

from toolkit.sim import World, run_command

NAMES = ("Opal", "Moss", "Wren")
UUIDS = {name: str(uuid.UUID(int=number + 1, version=4)) for number, name in enumerate(NAMES)}


@attrs.define(slots=False)
class Town(Rig):
    """Opal is trusted, Moss is new and Wren runs the server. The test stands in for the forwarder."""

    clock: Clock = None

    def __attrs_post_init__(self):
        self.forwarder = self.owner  # one connection holds a receiver

    @property
    def bot(self):
        return self.core.client("test", "bot")

    async def delivery(self, *, done=True):
        found = await self.forwarder.call("delivery_next", receiver="hook", wait=20)
        if done:
            await self.call("delivery_report", receiver="hook", seq=found["seq"], outcome="delivered")
        return found

    async def ticket(self, sender, text="@agent diamonds please"):
        self.world.chat(sender, text)
        return (await self.delivery())["ticket"]

    async def ticket_for(self, **changes):
        """For a chat of Opal's with fields that the simulator's players cannot bring about."""
        chat = {"type": "chat", "text": "@agent hi", "sender": "Opal", "uuid": UUIDS["Opal"]}
        self.core.events.publish([chat | changes])
        return (await self.delivery())["ticket"]

    async def run(self, ticket, command="give Opal bread"):
        return await self.bot.request("command", {"command": command}, ticket=ticket)

    async def asks(self, ticket, command="give Opal bread"):
        with refused("approval_required") as raised:
            await self.run(ticket, command)
        return await self.call("ask", id=raised.value.details["ask"])

    async def allow(self, *players, key="command:give", **terms):
        return await self.call("allow", agent="bot", key=key, players=list(players) or None, **terms)

    async def told(self, name, words):
        messages = self.world.player(name).messages
        await until(lambda: any(words in message for message in messages))
        return next(message for message in messages if words in message)

    async def buttons(self, name, count):
        """The commands of the newest, once that player has had `count`, by the first word of each."""
        shown = self.world.player(name).buttons
        await until(lambda: len(shown) >= count)
        return {text.strip(" []").split()[0]: command for text, command in shown}

    def types(self, name, command):
        return run_command(self.world, command, player=name)

    def gives(self):
        return [command for command in self.world.commands if command.startswith("give")]

    def write_ops(self, *names):
        listed = [{"uuid": UUIDS[name], "name": name, "level": 4} for name in names]
        (self.core.settings.server_dir / "ops.json").write_text(json.dumps(listed), "utf-8-sig")


@pytest.fixture
def open_town(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit._features.approvals.in_game.POLL_EVERY", 0.01)

    @contextlib.asynccontextmanager
    async def opened(
        settings=None, link="mod", *, version="26.2", game=None, transports=(), plugins=None, **receiver
    ):
        world, clock = World(version=version), Clock()
        for name in NAMES:
            world.add_player(name, uuid=UUIDS[name])
        hook = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot", "events": ["chat"]}
        settings = {"link": link, "receivers": {"hook": hook | receiver}} | (settings or {})
        async with (
            open_linked_game(tmp_path, link, world, **(game or {})) as linked,
            open_daemon(
                tmp_path,
                (world, linked.server),
                settings,
                clock=clock,
                transports=transports,
                plugins=plugins,
            ) as rig,
        ):
            town = Town(rig.core, world, linked.server, clock)
            if not town.core.agents.all():
                await town.token(unattended=True)
            yield town

    return opened


@pytest.fixture
async def town(open_town):
    async with open_town() as opened:
        yield opened
