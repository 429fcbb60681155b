"""From the owner's words for players, bounds, an end and a rate, to what is stored."""

import contextlib
import re
from collections.abc import Iterable
from typing import Annotated

from toolkit import Param
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.moments import parse_moment, parse_span
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.bounds import SPEAKER, Bounds
from toolkit._core.policy.grants import Terms
from toolkit._core.policy.people import GROUP, OPS, RISK, UUID, Origin, Whom
from toolkit._features.approvals.feature import Answering
from toolkit._interfaces.operation import Declaration
from toolkit._minecraft.classifier import PREFIX
from toolkit._minecraft.forms import PARTS
from toolkit._minecraft.harm import ALL_PLAYERS, Scene, plain_id

Players = Annotated[
    list[str] | None, Param(max_length=100, description="Only for these: names, UUIDs, ops or groups")
]
_RATE = re.compile(r"(\d{1,6}) ?(?:/|an? |per |every ) ?(\d[\w. ]*|[a-z]+)")
_SUBJECT = re.compile(r"[a-z0-9_.:/# *-]{1,100}")


def words_of(players: Iterable[str], what: str = "player, ops or a group") -> list[str]:
    if not (words := [word.strip() for each in players for word in each.split(",") if word.strip()]):
        raise ToolkitError("bad_request", f"Name at least one {what}.")
    return words


async def resolve(
    call: RunningCall, players: list[str] | None, *, is_yes: bool, speaker: Origin | None = None
) -> list[Whom]:
    """Empty only if none were given."""
    if players is None:
        return []
    found = [await _whom(call, word, speaker) for word in words_of(players)]
    for whom in found if is_yes else ():
        if why := Answering.of(call).speakers.fakeable(whom.id if UUID.fullmatch(whom.id) else None):
            raise ToolkitError("bad_request", f"A yes for {whom.name} is not safe here: {why}. {RISK}")
    return found


async def account_of(call: RunningCall, word: str) -> Whom | None:
    """Whoever has the name now, or else had it last."""
    parts, wanted = Answering.of(call), word.lower()
    if call.link.connected:
        with contextlib.suppress(ToolkitError):
            online = await call.game.online(word) or {}
            if online.get("uuid") and wanted in (online["uuid"].lower(), str(online.get("name")).lower()):
                return Whom(online["uuid"].lower(), online.get("name") or word)
    for file in ("usercache.json", "ops.json", "whitelist.json"):
        for uuid, name in (parts.people.listed_in(file) or {}).items():
            if wanted in (uuid, name.lower()):
                return Whom(uuid, name)
    if heard := parts.history.account_of(word):
        return Whom(*heard)
    return Whom(wanted, wanted) if UUID.fullmatch(wanted) else None


def unknown_player(word: str, hint: str = "") -> ToolkitError:
    hint = hint or " Let them join once, or give their UUID."
    return ToolkitError("bad_request", f"No player {word[:40]!r} is known on this server.{hint}")


def bounds_of(
    key: str, only: list[str] | None, most: int | None, on: list[str] | None, declared: Declaration | None
) -> Bounds:
    """An operation that assesses each call can give its subject, or else its amount."""
    parts = PARTS.get(key.removeprefix(PREFIX), ()) if key.startswith(PREFIX) else ()
    if declared and declared.assess:
        parts = frozenset({"subject" if declared.subjects else "amount"})
    for flag, part, given in (("only", "subject", only), ("max", "amount", most), ("on", "target", on)):
        if given is not None and part not in parts:
            raise ToolkitError("bad_request", f"{key} has no {part} for --{flag} to bound.")
    subjects = None if only is None else tuple(map(_subject, words_of(only, "subject, such as bread")))
    if declared and not {*(subjects or ())} <= {*declared.subjects}:
        raise ToolkitError("bad_request", f"For {key}, --only takes {', '.join(declared.subjects)}.")
    targets = None if on is None else tuple(map(_target, words_of(on, "target: speaker, or a player")))
    return Bounds(subjects, most, on=targets)


def _subject(word: str) -> str:
    if not _SUBJECT.fullmatch(subject := " ".join(map(plain_id, word.split()))):
        raise ToolkitError("bad_request", f"--only takes ids such as bread or cooked_*, not {word[:40]!r}.")
    return subject


def _target(word: str) -> str:
    if word.lower() == "speaker":
        return SPEAKER
    if Scene(executor=None).who(word) != word:
        raise ToolkitError("bad_request", f"--on takes speaker, names or {ALL_PLAYERS}, not {word[:40]!r}.")
    return word


def terms_of(until: str | None, rate: str | None, now: float) -> Terms:
    ends = None if until is None else parse_moment("until", until, now, ahead=True)
    if ends is not None and ends <= now:
        raise ToolkitError("bad_request", "until must lie in the future.")
    if rate is None:
        return Terms(ends)
    parts = _RATE.fullmatch(" ".join(rate.lower().split()))
    if parts and int(parts[1]) and (seconds := parse_span("1" * parts[2].isalpha() + parts[2])):
        return Terms(ends, int(parts[1]), seconds)
    raise ToolkitError("bad_request", f"rate must be such as 5/day or 3/10m, not {rate[:40]!r}.")


async def _whom(call: RunningCall, word: str, speaker: Origin | None) -> Whom:
    people, wanted = Answering.of(call).people, word.lower()
    if wanted == OPS:
        if people.listed_in("ops.json") is None:
            raise ToolkitError(
                "bad_request",
                "The operators are not known: server_dir has no readable ops.json. Use a group.",
            )
        return Whom(OPS, OPS)
    if (group := wanted.removeprefix(GROUP)) in people.groups:
        for member in people.groups[group]:
            if account := await account_of(call, member):
                people.pin(member, account.id)
        return Whom(GROUP + group, group)
    if speaker and speaker.uuid and wanted in (speaker.uuid, speaker.name.lower()):
        return Whom(speaker.uuid, speaker.name)
    if account := await account_of(call, word):
        return account
    raise unknown_player(word, did_you_mean(wanted, [OPS, *people.groups]))
