"""Which players are ours. A record holds for one login, since name and UUID pass to whoever comes next."""

import re

from attrs import frozen

from operations.players import find_online
from toolkit import ToolkitError
from toolkit._core.call import RunningCall
from toolkit._json import Json

_FORMAT = 1
_ARRIVAL_SECONDS = 60  # Carpet looks a name up online before it spawns
_SCARPET_ANSWER = re.compile(r"= \[(\w+), ([0-9]{1,10})\]")


@frozen
class Login:
    """A player who is online. What the server cannot tell is None."""

    player: Json
    fake: bool | None
    entity_id: int | None


async def find_login(call: RunningCall, name: str) -> Login | None:
    player = await find_online(call.game, name)
    if player is None:
        return None
    if "class" in player:
        return Login(player, player["class"] == "EntityPlayerMPFake", player.get("id"))
    # No vanilla command tells a fake player from a person, but Carpet's script language does.
    question = f"script run [query(player('{name}'), 'player_type'), query(player('{name}'), 'id')]"
    request = call.game.prepare("command", command=question)
    request.changes = False
    output = (await call.core.link.submit(request).result()).get("output", ())
    if answer := _SCARPET_ANSWER.match("".join(output).strip()):
        return Login(player, answer[1] in ("fake", "shadow"), int(answer[2]))
    return Login(player, None, None)


class Roster:
    def __init__(self, call: RunningCall) -> None:
        self._call = call
        self._store = call.store

    def names(self) -> list[str]:
        return [record["name"] for _, record in self._store.items()]

    def expect(self, name: str) -> None:
        """Before the spawn is sent, so that a body that outlives its call is still ours."""
        self._store.set(name.lower(), {"version": _FORMAT, "name": name, "since": self._call.core.now()})

    def bind(self, name: str, login: Login, *, adopted: bool) -> None:
        record = {"version": _FORMAT, "name": name, "adopted": adopted, "uuid": login.player.get("uuid")}
        self._store.set(name.lower(), record | {"fake": login.fake, "entityId": login.entity_id})

    def forget(self, name: str) -> bool:
        known = self._store.get(name.lower()) is not None
        self._store.delete(name.lower())
        return known

    def is_adopted(self, name: str) -> bool:
        return bool(self._store.get(name.lower(), {}).get("adopted"))

    def is_ours(self, name: str, login: Login | None) -> bool:
        """Also drops a record whose login has ended."""
        record = self._store.get(name.lower())
        if record is None:
            return False
        if "since" in record:  # still on its way when we last looked
            if login is None and self._call.core.now() - record["since"] < _ARRIVAL_SECONDS:
                return False
            if login and login.fake is not False:
                self.bind(name, login, adopted=False)
                return True
        elif login and _is_same(record, login):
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
                f"since it refuses Carpet's `script run`. {adopt}",
            )
        return login


def _is_same(record: Json, login: Login) -> bool:
    if login.fake is False and not record["adopted"]:
        return False
    now = {"uuid": login.player.get("uuid"), "fake": login.fake, "entityId": login.entity_id}
    return all(None in (value, record[key]) or value == record[key] for key, value in now.items())
