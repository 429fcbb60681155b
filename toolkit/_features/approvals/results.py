"""Asks and grants as the owner is shown them. Times are in milliseconds since 1970."""

from typing import Any

from msgspec import UNSET, UnsetType, field

from toolkit._base.values import Json, Record
from toolkit._core.policy.bounds import Bounds


class Rate(Record, frozen=True):
    times: int
    seconds: float | None


class GrantEntry(Record, frozen=True):
    id: int
    agent: str
    key: str
    effect: str
    answer: str | None
    whom: str = field(name="for")
    for_id: str
    ask_every_time: bool
    ends_at: int | None
    rate: Rate | None
    at: int
    wide: bool | None = None  # only a yes has these three
    bounds: Bounds | UnsetType | None = UNSET
    covers: str | None = None


class NeedEntry(Record, frozen=True):
    key: str
    effect: str
    once: bool


class Speaker(Record, frozen=True):
    name: str
    uuid: str | None
    words: str
    private: bool
    sure: bool
    doubt: str | None


class Ran(Record, frozen=True):
    entry: int | None  # in the audit log, once it has begun to change something
    outcome: str
    message: str | None


class AskEntry(Record, frozen=True):
    id: str
    agent: str
    server: str
    operation: str
    params: Json
    needs: list[NeedEntry]
    covers: str
    message: str
    state: str
    at: int
    expires_at: int
    url: str | None
    summary: str | None = None
    speaker: Speaker | None = None
    run_at: int | None = None
    ran: Ran | None = None
    standing: str | None = None
    blocked: str | None = None
    if_allowed: str | None = None
    if_allowed_anything: str | None = None
    if_allowed_for_speaker: str | None = None
    if_denied: str | None = None
    if_denied_for_speaker: str | None = None
    deny_ends: list[str] = []
    ended: list[str] = []
    spares: list[str] = []
    pictures: dict[str, dict[str, str]] = {}
    result: Any = UNSET  # of the owner's run


class Overview(Record, frozen=True):
    asks: list[AskEntry]
    unused_yeses: list[AskEntry]
    answers: list[GrantEntry]
    player_answers: list[GrantEntry]


class Answered(Record, frozen=True):
    agent: str
    key: str
    effect: str
    answer: str | None = None
    meaning: str | None = None
    answers: list[GrantEntry] = []
    player_answers: list[GrantEntry] = []
    ask_every_time: bool | None = None
    warnings: list[str] = []
    ended: list[str] = []
    spares: list[str] = []
    note: str | None = None


class Withdrawn(Record, frozen=True):
    agent: str
    key: str
    withdrawn: int
    still_for: list[str] = []
