"""The context of a chat, captured by us as its line arrives."""

import contextlib
import uuid
from collections.abc import Iterator

import trio

from toolkit import ToolkitError
from toolkit.helpers import Json
from toolkit.links import LinkHost

from .queries import Queries
from .roster import OnlinePlayers

PATIENCE = 1.5  # how long a silent game may hold a chat back
_PLACE = ("dimension", "x", "y", "z", "yaw", "pitch")
_MAX_KEPT = 4096  # the core fetches each at once and keeps it


class ChatContexts:
    def __init__(self, host: LinkHost, queries: Queries, online: OnlinePlayers) -> None:
        self._host = host
        self._queries = queries
        self._online = online
        self._bundles: dict[str, Json] = {}
        self._count = 0

    async def count_players(self) -> None:
        with self._briefly():
            while not (self._host.connected or self._host.last_error):  # the first connection is on its way
                await self._host.changed()
            await self._online.count()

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
        age = max(0, int(self._host.now() * 1000) - bundle["capturedAt"])
        return {"context_id": context_id, "status": "ok", "ageMillis": age, "context": bundle}

    @contextlib.contextmanager
    def _briefly(self) -> Iterator[None]:
        with (
            contextlib.suppress(ToolkitError),
            trio.move_on_after(max(0, PATIENCE - self._queries.console.silent_seconds)),
        ):
            yield

    async def _look_at(self, speaker: str) -> Json:
        queries = self._queries
        place = await queries.fields(speaker, ("Pos", "Rotation", "Dimension"))
        return place if (tick := await queries.game_time()) is None else place | {"tick": tick}

    def _why_not(self, chat: Json, seen: dict[str, Json]) -> str:
        if not chat["sender"]:
            return "sender_unresolved"
        is_silent = not self._host.connected or (chat["uuid"] and chat["uuid"] not in seen)
        return "game_unavailable" if is_silent else "sender_unavailable"

    def _keep(self, seen: Json) -> Json:
        self._count += 1
        context_id = f"ctx-{uuid.uuid4()}"
        missing = [name for name in ("tick", *_PLACE, "view") if name not in seen]
        summary = {"schema": "player-context/1", "timing": "log", **seen, "unavailable": missing}
        stamp = {
            "context_id": context_id,
            "seq": self._count,
            "capturedAt": int(self._host.now() * 1000),
        }
        self._bundles[context_id] = summary | stamp
        if len(self._bundles) > _MAX_KEPT:
            del self._bundles[next(iter(self._bundles))]
        return {"context_id": context_id, "context": summary}
