"""One run of the selftest: what its checks are handed, and how they say that something is wrong."""

from collections.abc import Callable, Iterator
from typing import Any

from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.printable import clipped
from toolkit._base.values import Json
from toolkit._clients.blocking import SyncClient
from toolkit.cli.administration import as_record
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.status import Status

# Each sentence that a check yields has been found true.
Check = Callable[["Trial"], Iterator[str]]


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
