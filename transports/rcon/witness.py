"""The context of a chat, captured by us as its line arrives."""

import contextlib
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING

import trio

from toolkit._errors import ToolkitError
from toolkit._json import Json

if TYPE_CHECKING:
    from .link import RconLink

PATIENCE = 1.5  # how long a silent game may hold a chat back
_PLACE = ("dimension", "x", "y", "z", "yaw", "pitch")
_MAX_KEPT = 4096  # the core fetches each at once and keeps it


class Witness:
    def __init__(self, link: "RconLink") -> None:
        self._link = link
        self._bundles: dict[str, Json] = {}
        self._count = 0

    async def count_heads(self) -> None:
        link = self._link
        with self._briefly():
            while not (link.connected or link.last_error):  # the first connection is on its way
                await link.core.changed.wait()
            await link.census.take()

    async def add_contexts(self, chats: list[Json]) -> None:
        """Each speaker is looked at once, however many of these lines are theirs."""
        seen: dict[str, Json] = {}
        for speaker in dict.fromkeys(chat["uuid"] for chat in chats if chat.get("uuid")):
            with self._briefly():
                seen[speaker] = await self._look_at(speaker)
        for chat in chats:
            if "x" in (place := seen.get(chat.get("uuid", ""), {})):
                chat |= self._keep({"uuid": chat["uuid"], "name": chat["sender"], **place})
            else:
                chat["context"] = {"available": False, "reason": self._why_not(chat, seen)}

    def find(self, context_id: str) -> Json:
        if not (bundle := self._bundles.get(context_id)):
            return {"context_id": context_id, "status": "not_found"}
        age = max(0, int(self._link.core.now() * 1000) - bundle["capturedAt"])
        return {"context_id": context_id, "status": "ok", "ageMillis": age, "context": bundle}

    @contextlib.contextmanager
    def _briefly(self) -> Iterator[None]:
        with (
            contextlib.suppress(ToolkitError),
            trio.move_on_after(max(0, PATIENCE - self._link.stalled_seconds())),
        ):
            yield

    async def _look_at(self, speaker: str) -> Json:
        queries = self._link.queries
        place = await queries.fields(speaker, ("Pos", "Rotation", "Dimension"))
        return place if (tick := await queries.game_time()) is None else place | {"tick": tick}

    def _why_not(self, chat: Json, seen: dict[str, Json]) -> str:
        if not chat["sender"]:
            return "sender_unresolved"
        is_silent = not self._link.connected or (chat["uuid"] and chat["uuid"] not in seen)
        return "game_unavailable" if is_silent else "sender_unavailable"

    def _keep(self, seen: Json) -> Json:
        self._count += 1
        context_id = f"ctx-{uuid.uuid4()}"
        missing = [name for name in ("tick", *_PLACE, "view") if name not in seen]
        summary = {"schema": "player-context/1", "timing": "log", **seen, "unavailable": missing}
        stamp = {
            "context_id": context_id,
            "seq": self._count,
            "capturedAt": int(self._link.core.now() * 1000),
        }
        self._bundles[context_id] = summary | stamp
        if len(self._bundles) > _MAX_KEPT:
            del self._bundles[next(iter(self._bundles))]
        return {"context_id": context_id, "context": summary}
