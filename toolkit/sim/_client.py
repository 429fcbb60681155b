"""The mod in a player's own game. The local player is the world's first; with none, no world is open."""

from functools import partial

from . import _commands
from ._commands.reader import Source
from ._entities import Player
from ._frames import Frame, RefusedError, entity_record, frame, motion, rotation
from ._mod import Mod
from ._requests import Plan, capabilities, java_double, java_int, plan_common, split
from ._world import Happening

SENDER_FORMS = {
    "profile": "GameProfile[id={uuid}, name={name}, properties={{}}]",
    "component": "LiteralComponent{{content='{name}', siblings=[], style=Style{{}}}}",
}
_JOIN_TICKS = 3


class ClientMod(Mod):
    instance = "client"
    sender_form = "profile"
    _address = "null"  # of the server, or this in single player
    _lan_port = 0
    _recording: object = None
    _samples = 0

    @property
    def capabilities(self) -> list[str]:
        listed = (
            "state entities command chat record wait screen mark connect world lan events:chat events:game"
        )
        return listed.split()

    @property
    def _me(self) -> Player:
        if not self.world.players:
            raise RefusedError("no server connection")
        return self.world.players[0]

    def plan(self, line: str) -> Plan:
        verb, argument = split(line)
        words = argument.split()
        match verb, words:
            case "CAPS" | "CAPABILITIES" | "CAPS_GET", []:
                return partial(capabilities, self)
            case "WAIT", [_, *_]:  # the client's countdown ends in the tick it began in
                java_int(argument)
                return partial(frame, "wait_ack", detail="ticks=0")
            case "CHAT" | "SAY", [_, *_]:
                return partial(self._chat, argument)
            case "SCREEN", []:
                return self._screen
            case "SAMPLE_START" | "RECORD_START", _:
                ticks, radius, interval, *_ = words + ["200", "64", "1"][len(words) :]
                return partial(self._record, java_int(ticks), java_double(radius), java_int(interval))
            case "SAMPLE_STOP" | "RECORD_STOP", []:
                return self._stop_recording
            case "CONNECT" | "WORLD", [_, *_]:
                return partial(self._enter, verb.lower(), argument)
            case "LAN", _:
                return partial(self._lan, java_int(words[0]) if words else 0, words[1:2] != ["offline"])
        return plan_common(self, line)

    def hear(self, happening: Happening) -> None:
        kind, who = happening.kind, happening.who
        if not self.world.players or kind == "feedback" or (kind == "tellraw" and who is not self._me):
            return
        if kind in ("chat", "say", "me"):
            form = SENDER_FORMS[self.sender_form]
            sender = form.format(uuid=who.uuid, name=who.name) if isinstance(who, Player) else ""
            self.emit("chat", text=happening.line, sender=sender)
        else:
            self.emit("game", text=happening.line, overlay=False)

    def state(self) -> Frame:
        state = frame("state", protocol=1, modVersion=self.version, tick=self.world.tick)
        state |= {"clients": len(self.outlets), "bridgePort": self.port, "server": self._address}
        if not self.world.players:
            return state | {"inWorld": False, "server": "null"}
        return state | {
            "inWorld": True,
            "name": self._me.name,
            **motion(self._me),
            **rotation(self._me),
            "health": self._me._health,
            "onGround": True,
            "dimension": f"ResourceKey[minecraft:dimension / {self._me.dimension}]",
            "entityCount": len(self._seen(0)),
        }

    def _seen(self, radius: float) -> list[Frame]:
        found = self.around(self._me.dimension, radius, "") if self.world.players else []
        return [entity_record(entity) for entity in found]

    def entities(self, radius: float) -> Frame:
        return frame("entities", tick=self.world.tick, radius=radius, entities=self._seen(radius))

    def command(self, line: str, table: object = None) -> Frame:
        """The ack only means "sent": the command runs a tick later, and its feedback comes as events."""
        me, command = self._me, line.removeprefix("/")

        def run() -> None:
            for text in _commands.run(
                Source(self.world, me._display, me, me.position, me.dimension, typist=me), command
            ):
                self.emit("game", text=text, overlay=False)

        self.world._after(1, run)
        return frame("cmd_ack", detail=command)

    def _chat(self, text: str) -> Frame:
        self.world.chat(self._me.name, text)
        return frame("chat_ack", detail=text)

    def _screen(self) -> Frame:
        playing = bool(self.world.players)
        screen, title = ("null", "") if playing else ("TitleScreen", "Title Screen")
        return frame(
            "screen", tick=self.world.tick, screen=screen, title=title, narration=title, inWorld=playing
        )

    def _record(self, ticks: int, radius: float, interval: int) -> Frame:
        recording = self._recording = object()
        self._samples, interval, end = 0, max(1, interval), self.world.tick + ticks

        def sample() -> None:
            if self._recording is not recording:
                return
            if self.world.players:
                fields = {"tick": self.world.tick, "player": motion(self._me)}
                record = frame("sample", index=self._samples, **fields, entities=self._seen(radius))
                self.append("samples.jsonl", record)
                self._samples += 1
                if self._samples % 20 == 0:
                    self.emit("sample_progress", text=f"sampled={self._samples}")
            if self.world.tick >= end:
                self.emit("sample_done", text=f"samples={self._samples}")
            else:
                self.world._after(interval, sample)

        self.world._after(interval, sample)
        self.emit("sample_start", text=f"ticks={ticks} radius={radius} interval={interval}")
        return frame("sample_start_ack", detail=f"ticks={ticks}")

    def _stop_recording(self) -> Frame:
        self._recording = None
        return frame("sample_stop_ack", detail=f"samples={self._samples}")

    def _enter(self, verb: str, where: str) -> Frame:
        """Nothing is dialled: any address leads to this world, and so does its own name as a folder."""
        if self.world.players:
            raise RefusedError("already in a world")

        def arrive() -> None:
            if verb == "world" and where != self.world.name:
                self.emit("world_failed", text=where)
            elif not self.world.players:
                self._address, self._lan_port = where if verb == "connect" else "null", 0
                self.world.add_player("Player")

        self.world._after(_JOIN_TICKS, arrive)
        return frame(f"{verb}_ack", detail=where)

    def _lan(self, port: int, online: bool) -> Frame:
        if not self.world.players:
            raise RefusedError("no single-player world is open")
        if self._address != "null":
            raise RefusedError("no single-player server")
        if not 0 <= port <= 65535:
            raise RefusedError("publishServer refused")
        settings = "" if self._lan_port else f" gamemode={self._me.game_mode} cheats=false"
        self._lan_port = self._lan_port or port or 25565
        opened = f"port={self._lan_port} address=localhost"
        self.emit("lan", text=opened)
        return frame("lan_ack", detail=f"{opened}{settings} online={str(online).lower()}")
