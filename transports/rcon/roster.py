"""Who is online, and which account a name in the log stands for."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import trio
from msgspec.structs import astuple

from toolkit.formats import ListedPlayer

from .queries import Queries

_NAME_LENGTH = 16
_MAX_KNOWN = 2000
_MAX_GUESSES = 200
_RECENT_SECONDS = 5.0
_TAG = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_NOT_ONE_WORD = re.compile(r"[\[\]()<> ]")
_WORD = re.compile(r"[.*]?\w+", re.ASCII)
_UNSPACED = re.compile(r"[!-~]+")


class Account(msgspec.Struct, frozen=True, array_like=True):
    name: str
    uuid: str | None = None
    display: str | None = None  # with the team's prefix and suffix
    entity_id: int | None = None  # these two are from the login line
    is_local: bool | None = None  # with no address, as Carpet's fake players are


class Roster:
    """Players are added by the log and by RCON, but removed by the log alone, which may be behind."""

    def __init__(self, stored: Iterable[Account] = ()) -> None:
        self.known = {account.name: account for account in stored}

    def add(self, account: Account) -> None:
        old = self.known.pop(account.name, account)
        merged = zip(astuple(account), astuple(old), strict=True)
        self.known[account.name] = Account(*(was if now is None else now for now, was in merged))
        if len(self.known) > _MAX_KNOWN:
            del self.known[next(iter(self.known))]

    def shown_as(self, display: str) -> list[Account]:
        return [account for account in self.known.values() if display in (account.name, account.display)]

    def speaker(self, display: str) -> Account | None:
        """The one account that is shown so, or whose name stands among ranks that only chat shows."""
        words = set(_TAG.sub(" ", display).replace("<", " ").replace(">", " ").split())
        # As in [x]Wren.
        words |= {name for name in self.known if _NOT_ONE_WORD.search(name) and name in display}
        fitting = self.shown_as(display) or [self.known[word] for word in words if word in self.known]
        return fitting[0] if len(fitting) == 1 else None


class OnlinePlayers:
    """Asks the game who is online."""

    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self.roster = Roster()  # where there is a log, its follower puts the stored one here
        self._names: dict[tuple[str, str], str | None] = {}  # by UUID and display name
        self._turn = trio.Lock()
        self._latest: list[Account] = []
        self._taken_at = -math.inf

    @property
    def recent(self) -> list[Account]:
        """Whom the last count found, if it was just now. The game saves every player to answer one."""
        return self._latest if trio.current_time() - self._taken_at < _RECENT_SECONDS else []

    async def count(self) -> tuple[int | None, list[Account]]:
        """How many are online, if that is known, and those whose account could be told."""
        async with self._turn:
            return await self.count_now()

    async def count_now(self) -> tuple[int | None, list[Account]]:
        """Without waiting for the counts of callers, whose questions may be far back in the queue."""
        listing = await self._queries.listing()
        online, players = (listing.online, listing.players) if listing else (None, ())
        accounts = await self._accounts(online, players) if online != 0 and self._queries.has_data else []
        for account in accounts:
            self.roster.add(account)
        self._latest, self._taken_at = accounts, trio.current_time()
        return online, accounts

    async def _accounts(self, online: int | None, players: Sequence[ListedPlayer]) -> list[Account]:
        """In the server's order, and then any that only a question by name finds."""
        listed = {player.uuid: player.name for player in players if player.uuid}
        displays = await self._queries.displays("execute as @a")
        self._names = {key: name for key, name in self._names.items() if key[0] in displays}
        found = {}
        for uuid in listed | displays:
            if name := listed.get(uuid) or await self._name(uuid, displays[uuid]):
                found[uuid] = Account(name, uuid, displays.get(uuid))
        names = dict.fromkeys([*reversed(self.roster.known), *(player.name for player in players)])
        for account in found.values():
            names.pop(account.name, None)
        for name in list(names)[:_MAX_GUESSES]:
            if len(found) == (len(displays) or online):
                break
            for uuid, display in (await self._queries.identify(name)).items():
                found.setdefault(uuid, Account(name, uuid, display))
        return list(found.values())

    async def _name(self, uuid: str, display: str) -> str | None:
        """Paper cuts `list uuids` short, but the game will say whether a guess is right."""
        if (known := self.roster.speaker(display)) and known.uuid == uuid:
            return known.name
        if (uuid, display) not in self._names:
            logged = [account.name for account in self.roster.known.values() if account.uuid == uuid]
            name = None
            for guess in list(dict.fromkeys([*logged, *_guesses(display)]))[:_MAX_GUESSES]:
                if uuid in await self._queries.identify(guess):
                    name = guess
                    break
            self._names[uuid, display] = name
        return self._names[uuid, display]


def _guesses(display: str) -> Iterator[str]:
    """Each part of a display name that could be the account's, the likeliest first."""
    display = display[:256]
    yield from (word for word in reversed(_WORD.findall(_TAG.sub(" ", display))) if len(word) <= _NAME_LENGTH)
    runs = _UNSPACED.findall(display)[::-1]
    sizes = range(_NAME_LENGTH, 0, -1)
    yield from (part for run in runs for size in sizes for part in (run[-size:], run[:size]))
    yield from (run[at : at + size] for size in sizes for run in runs for at in range(len(run) - size))
