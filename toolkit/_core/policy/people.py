"""Whom an answer is for: everyone, one account, the operators or a group from the settings."""

import contextlib
import json
import re

from attrs import frozen

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config

EVERYONE = "*"
OPS = "ops"
GROUP = "group:"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@frozen
class Whom:
    id: str  # a UUID, or one of the forms above
    name: str  # only to show


ANYONE = Whom(EVERYONE, "everyone")


class People:
    def __init__(self, config: Config, accounts: Store) -> None:
        self._folder = config.server_dir
        self._accounts = accounts  # the UUID that each name in a group had when it was first seen
        self.groups = {
            name.strip().lower(): [member.strip().lower() for member in members]
            for name, members in config.groups.items()
        }

    def includes(self, whom: str, uuid: str, name: str) -> bool | None:
        """None where that cannot be told. Give `name` only if it is surely that account's."""
        if whom == OPS:
            operators = self.listed_in("ops.json")
            return None if operators is None else uuid in operators
        if not whom.startswith(GROUP):
            return whom in (uuid, EVERYONE)
        if (members := self.groups.get(whom.removeprefix(GROUP))) is None:
            return None
        if name.lower() in members:
            self.pin(name, uuid)
        return any(uuid in (member, self._accounts.get(f"v1:{member}")) for member in members)

    def pin(self, name: str, uuid: str) -> None:
        """A name can pass to another account, and the place in a group must not pass with it."""
        if not self._accounts.get(key := f"v1:{name.lower()}"):
            self._accounts.set(key, uuid)

    def listed_in(self, file: str) -> dict[str, str] | None:
        """Names by UUID, from one of the server's lists."""
        with contextlib.suppress(SetupError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            if self._folder:
                entries = json.loads(read_text(self._folder / file))
                return {entry["uuid"].lower(): str(entry.get("name")) for entry in entries}
        return None
