"""Which players are ours. A record holds for one login, since name and UUID pass to whoever comes next."""

import contextlib
import json
import re
from pathlib import Path

import msgspec
from attrs import frozen

from toolkit import Call, ToolkitError
from toolkit._base.values import Record
from toolkit._minecraft.players import Player

_FORMAT = 1
_COINED = "coined:"  # starts the key of a name that we used before the server knew it
_ARRIVAL_SECONDS = 60  # Carpet looks a name up online before it spawns
_SCARPET_ANSWER = re.compile(r"= \[(\w+), ([0-9]{1,10})\]")


class Pose(Player, frozen=True, kw_only=True):
    game_mode: str | None = None
    health: float | None = None
    on_ground: bool | None = None
    vx: float | None = None
    vy: float | None = None
    vz: float | None = None
    yaw: float | None = None
    pitch: float | None = None


@frozen
class Login:
    """A player who is online. What the server cannot tell is None."""

    player: Pose
    fake: bool | None
    entity_id: int | None


class _Expected(Record, frozen=True):
    version: int
    name: str
    since: float


class _Bound(Record, frozen=True):
    version: int
    name: str
    adopted: bool
    uuid: str | None
    fake: bool | None
    entity_id: int | None

    def fits(self, login: Login) -> bool:
        pairs = (self.uuid, login.player.uuid), (self.fake, login.fake), (self.entity_id, login.entity_id)
        is_same = all(None in (was, now) or was == now for was, now in pairs)
        return is_same and (self.adopted or login.fake is not False)


async def find_login(call: Call, name: str) -> Login | None:
    game = call.unscoped_game
    told = (
        (await game.player(name)).get("player") if "player" in game.capabilities else await game.online(name)
    )
    if told is None:
        return None
    player = msgspec.convert(told, Pose)
    if "class" in told:
        return Login(player, told["class"] == "EntityPlayerMPFake", told.get("id"))
    # No vanilla command tells a fake player from a person, but Carpet's script language does.
    question = f"script run [query(player('{name}'), 'player_type'), query(player('{name}'), 'id')]"
    output = await game.command(question)
    if answer := _SCARPET_ANSWER.match("".join(output).strip()):
        return Login(player, answer[1] in ("fake", "shadow"), int(answer[2]))
    if "player" in game.capabilities:  # over RCON, so does the log's login line
        reply = await game.request("player", player=name, login=True)
        if logged := reply.get("login"):
            return Login(player, logged["local"], logged["id"])
    return Login(player, None, None)


class Roster:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._store = call.store

    def names(self) -> list[str]:
        return [record["name"] for key, record in self._store.items() if not key.startswith(_COINED)]

    def belongs_to_a_person(self, name: str) -> bool:
        """Whether the server knew the name before we first used it. A body would get that player's items."""
        return not self._store.get(_COINED + name.lower()) and name.lower() in _known_names(self._call)

    def expect(self, name: str) -> bool:
        """Before the spawn is sent, so that a body that outlives its call is still ours.

        Returns whether no other spawn of that name is under way.
        """
        if not self.belongs_to_a_person(name):
            self._store.set(_COINED + name.lower(), {"version": _FORMAT})
        is_first = not isinstance(self._record(name), _Expected)
        self._store.set(name.lower(), _Expected(_FORMAT, name, self._call.now()))
        return is_first

    def bind(self, name: str, login: Login, *, adopted: bool) -> None:
        bound = _Bound(_FORMAT, name, adopted, login.player.uuid, login.fake, login.entity_id)
        self._store.set(name.lower(), bound)

    def forget(self, name: str) -> bool:
        known = self._store.get(name.lower()) is not None
        self._store.delete(name.lower())
        return known

    def is_adopted(self, name: str) -> bool:
        return isinstance(record := self._record(name), _Bound) and record.adopted

    def is_ours(self, name: str, login: Login | None) -> bool:
        """Also drops a record whose login has ended."""
        if login and login.fake is False and self._store.get(_COINED + name.lower()):
            self._store.delete(_COINED + name.lower())
        if (record := self._record(name)) is None:
            return False
        if isinstance(record, _Expected):  # still on its way when we last looked
            if login is None and self._call.now() - record.since < _ARRIVAL_SECONDS:
                return False
            if login and login.fake is not False:
                self.bind(name, login, adopted=False)
                return True
        elif login and record.fits(login):
            return True
        self.forget(name)
        return False

    async def require(self, name: str) -> Login | None:
        """The body, or None if nobody of that name is online. Anyone else is refused."""
        login = await find_login(self._call, name)
        ours = self.is_ours(name, login)
        adopt = f"The owner can hand it over with `toolkit body adopt {name}`."
        if login and not ours:
            raise ToolkitError("forbidden", f"{name} is a player that the Toolkit did not spawn. {adopt}")
        if login and login.fake is None and not self.is_adopted(name) and self._call.caller.role != "owner":
            raise ToolkitError(
                "forbidden",
                f"This server does not tell whether {name} is still the body or by now a person, "
                f"since it refuses Carpet's `script run` and no log shows its login. {adopt}",
            )
        return login

    def _record(self, name: str) -> _Expected | _Bound | None:
        if (stored := self._store.get(name.lower())) is None:
            return None
        return msgspec.convert(stored, _Expected) if "since" in stored else msgspec.convert(stored, _Bound)


def _known_names(call: Call) -> set[str]:
    names, server = set[str](), call.config.server_dir or Path.cwd()
    for file in ("usercache.json", "ops.json", "whitelist.json"):
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            names |= {str(entry.get("name")).lower() for entry in json.loads((server / file).read_bytes())}
    return names
