"""Requests as lines, and which reply answers which. No I/O.

Requests carry no id. Those for the game thread are answered in order, so each reply is checked against the
oldest request; if it does not fit, the connection can no longer be trusted.
"""

import re
from collections import deque
from collections.abc import Collection

from toolkit import ToolkitError
from toolkit._minecraft.text import plain_decimal
from toolkit.helpers import Json
from toolkit.links import LinkError, Op, Request

from .._shared.mod_frames import in_our_shape, params_for

# These come from the mod's reader thread, so they can overtake the answer to an earlier request.
_OVERTAKING = ("unknown command", "bad command", "server is not accepting work", "PLAYER needs")
_NUMBER = re.compile(r"-?(?:NaN|Infinity|[0-9]+\.?[0-9]*(?:[eE]-?[0-9]+)?[fFdD]?)")  # as Java reads one
# A client names a chat's sender by the string form of a Java object: a profile or a text component.
_SENDER = re.compile(r"[\w.]*GameProfile\S{0,9}?\[id=[^,]*, ?name=([^,\]]+)|\w*Component\{content='([^']+)'")

# For each request: its verb, the parameters that follow it, and its reply's type.
_FORMS = {
    "probe": ("STATE", (), "state"),
    "state": ("STATE", (), "state"),
    "entities": ("ENTITIES", ("radius", "dimension"), "entities"),
    "player": ("PLAYER", ("player",), "player"),
    "context": ("CONTEXT", ("id",), "context"),
    "command": ("CMD", ("command",), "cmd_ack"),
    "mark": ("MARK", ("text",), "mark_ack"),
    "wait": ("WAIT", ("ticks",), "wait_ack"),
    "snapshot": ("SNAPSHOT", ("radius", "name", "dimension"), "snapshot_ack"),
    "snapshots": ("SNAPSHOTS", (), "snapshots"),
    "chat": ("CHAT", ("message",), "chat_ack"),
    "barrier": ("CAPS", (), "capabilities"),  # the client answers it on its game thread
    "screen": ("SCREEN", (), "screen"),
    "connect": ("CONNECT", ("address",), "connect_ack"),
    "world": ("WORLD", ("level",), "world_ack"),
    "lan": ("LAN", ("port", "mode"), "lan_ack"),
    "record_start": ("SAMPLE_START", ("ticks", "radius", "interval"), "sample_start_ack"),
    "record_stop": ("SAMPLE_STOP", (), "sample_stop_ack"),
}
_REPLIES = frozenset({"pong", "context_stats", "error", *(reply for _, _, reply in _FORMS.values())})
# The field in which a reply repeats its request's argument.
_REPEATS = {
    "command": "detail",
    "mark": "detail",
    "chat": "detail",
    "player": "query",
    "context": "context_id",
}


def line_for(request: Request, capabilities: Collection[str]) -> bytes:
    verb, names, _ = _FORMS[request.op]
    if not names:
        return f"{verb}\n".encode()
    params = params_for(request, capabilities)
    if request.op == Op.SNAPSHOT and "radius" not in params and _NUMBER.fullmatch(params.get("name", "")):
        raise ToolkitError(
            "bad_request",
            f"This mod would take the name {params['name']} for a radius. Start the name with a letter.",
        )
    return " ".join([verb, *(_word(params[name]) for name in names if name in params)]).encode() + b"\n"


def _word(value: object) -> str:
    """SNAPSHOT knows a radius only as a plain decimal, and would take 1e-05 for a name."""
    return plain_decimal(value) if isinstance(value, float) else str(value)


def is_reply(frame: Json) -> bool:
    kind = str(frame.get("type"))
    return not frame.get("event") and (kind in _REPLIES or kind.endswith("_ack"))


def is_greeting(frame: Json) -> bool:
    return frame.get("type") == "hello" and "protocol" in frame


def with_plain_sender(event: Json) -> Json:
    found = _SENDER.match(str(event.get("sender"))) if event.get("type") == "chat" else None
    return event | {"sender": found[1] or found[2], "senderRaw": event["sender"]} if found else event


class Matcher:
    """The requests in flight on one connection. One whose caller gave up stays for its own late reply."""

    def __init__(self) -> None:
        self.in_flight: deque[Request] = deque()

    def take(self, reply: Json) -> None:
        if self.in_flight and self.in_flight[0].op == "barrier" and reply["type"] != "capabilities":
            self.in_flight.popleft()  # overtaken by a parse error; its own reply then ends the connection
        if not self.in_flight:
            raise LinkError(f"The mod sent a {reply.get('type')} reply that nobody asked for.")
        request = self.in_flight[0]
        if reply["type"] == "error":
            message = str(reply.get("message"))
            if message.startswith(_OVERTAKING) and sum(each.op != "barrier" for each in self.in_flight) > 1:
                raise LinkError(
                    f"The mod refused one of several requests, and did not say which ({message[:200]})."
                )
            self.in_flight.popleft().fail(ToolkitError("game_error", f"The game refused: {message}"))
        elif (
            reply["type"] == "capabilities" and len(self.in_flight) > 1 and self.in_flight[1].op == "barrier"
        ):
            message = f"The {request.op} failed inside the game client. A task_error event has the cause."
            self.in_flight.popleft().fail(ToolkitError("game_error", message))
            self.in_flight.popleft()
        elif _answers(reply, request):
            self.in_flight.popleft().resolve(in_our_shape(reply))
        else:
            raise LinkError(
                f"The mod's {reply['type']} reply does not answer the oldest request, a {request.op}."
            )


def _answers(reply: Json, request: Request) -> bool:
    _, names, expected = _FORMS[request.op]
    if reply["type"] != expected:
        return False
    repeated = reply.get(_REPEATS[request.op]) if request.op in _REPEATS else None
    return repeated is None or _bare(str(repeated)) == _bare(request.params[names[0]])


def _bare(text: str) -> str:
    return text.lstrip("/ \t").strip()
