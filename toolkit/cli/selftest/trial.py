"""One run of the selftest: what its checks are handed, how they fail, and the report."""

import platform
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from attrs import frozen

from toolkit._base.errors import ToolkitError, clipped, printable
from toolkit._base.values import Json
from toolkit._clients.blocking import SyncClient
from toolkit._settings.model import Settings
from toolkit.cli.administration import as_record
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.status import Status

# Each sentence that a check yields has been found true.
Check = Callable[["Trial"], Iterator[str]]

# An error of the game's, a plugin's or our own may hold any of these.
_TELLING = re.compile(
    r"""\w+://\S+                                   # a URL
    |(?:\b[A-Za-z]:[\\/]|\\\\\w|(?<![\w/])~?/[^\s/]+/)[^'"`:,]*?(?=['"`:,]|\.\s|\.?$)  # a path
    |\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?             # IPv4
    |\[?(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\]?(?::\d+)?   # IPv6
    |\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::\d+)?\b    # a host's name
    |\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}  # a UUID
    """,
    re.X | re.I,
)


class NotTriedError(Exception):
    """The check cannot be made here, which is no fault."""


class SurpriseError(Exception):
    """The server is not as we assume."""


@frozen
class Trial:
    client: SyncClient
    status: Status
    online: list[Json]
    player: str | None
    column: tuple[int, int] | None
    patience: float

    @classmethod
    def begin(
        cls, client: SyncClient, player: str | None, at: tuple[int, int] | None, patience: float
    ) -> "Trial":
        online = client.call("state").get("playerList", [])
        status = as_record(client.call("status"), Status)
        if status.vantage != "server" or not status.offers("command"):
            raise ToolkitError(
                "unsupported", "The selftest needs a link that runs commands as a server's console."
            )
        named = next(
            (each["name"] for each in online if each["name"].lower() == (player or "").strip().lower()), None
        )
        if player and not named:
            raise ToolkitError("bad_request", f"No player {clipped(player, 60)!r} is online.")
        return cls(client, status, online, named, at, patience)

    def run(self, check: Check) -> Iterator[Finding]:
        name = check.__name__.replace("_", " ")
        try:
            for truth in check(self):
                yield Finding(name, "ok", truth)
        except NotTriedError as why:
            yield Finding(name, "note", f"Not tried. {why}")
        except (SurpriseError, ToolkitError) as why:
            yield Finding(name, "fail", str(why))

    def call(self, operation: str, /, **params: object) -> Any:
        return self.client.call(operation, **params)

    def says(self, command: str, wanted: str = "", *, fails: bool = False) -> str:
        """Runs a command, and returns its output if that is as expected."""
        result = self.call("command", command=command)
        output = " ".join(result.get("output", ()))
        if wanted not in output or result.get("failed", False) != fails:
            hoped, judged = ("an error" if each else "a success" for each in (fails, result.get("failed")))
            raise SurpriseError(
                f"`{clipped(command, 160)}` should give {hoped}{f' with {wanted!r}' * bool(wanted)}. "
                f"It gave {clipped(output, 300)!r}, which we take for {judged}."
            )
        return output


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SurpriseError(f"{what} should be {wanted!r}, and is {clipped(repr(found), 300)}.")


class Report:
    """Fit to be shown to strangers."""

    def __init__(self, path: Path, settings: Settings, trial: Trial) -> None:
        """It is written at once, so that a wrong path stops the selftest before it begins."""
        self._path, self._status = path, trial.status
        links = settings.rcon.password, settings.rcon.host, settings.control.token, settings.control.host
        known = {*links, settings.owner_token, settings.name, *(each["name"] for each in trial.online)}
        self._private = sorted(filter(None, known), key=len, reverse=True)
        self.write([])

    def write(self, findings: list[Finding]) -> None:
        status = self._status
        hello = status.hello or {}
        about = {
            "Toolkit": status.version,
            "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
            "Link": status.link + ", to the simulator" * status.simulated,
            "Server": " ".join(
                str(each) for each in (hello.get("mod"), hello.get("version"), status.rcon.version) if each
            ),
            "Capabilities": ", ".join(status.capabilities or ()),
        }
        lines = [f"{name}: {value or 'unknown'}" for name, value in about.items()]
        lines += ["", *(f"{each.status:<5}{each.check}: {self._cleaned(each.message)}" for each in findings)]
        text = "\n".join(printable(line).replace("```", "'''") for line in lines)
        try:
            self._path.write_text(f"# Minecraft Toolkit selftest\n\n```\n{text}\n```\n", "utf-8")
        except OSError as error:
            raise ToolkitError(
                "bad_request", f"The report {self._path} cannot be written: {error.strerror}."
            ) from None

    def _cleaned(self, text: str) -> str:
        for word in self._private:
            text = re.sub(re.escape(word), "(removed)", text, flags=re.I)
        return _TELLING.sub("(removed)", text)
