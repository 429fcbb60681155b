"""Recognises our own words when the game sends them back, so that an agent does not wake itself."""

import math
import re
from collections import Counter, deque
from typing import TYPE_CHECKING

import trio
from attrs import define

from toolkit._core.link import Request
from toolkit._json import Json
from toolkit._minecraft.classifier import spoken_text

if TYPE_CHECKING:
    from toolkit._core.core import Core

_GRACE = 5.0  # an echo is written by another thread than the answer, so it may come after it
_FEEDBACK = 1.0  # the client vantage's answer has no output: what follows this closely is its feedback
_MAX_KEPT = 20_000
_SELECTOR = re.compile(r"@[aenprs]")


@define(eq=False)
class _Words:
    """Something we said, which the game may send back as `kind`."""

    kind: str
    text: str
    is_command: bool
    until: float = math.inf

    def match(self, event: Json) -> bool:
        heard = str(event.get("text", "")).strip()
        if heard == self.text:
            return True
        if self.is_command and (selector := _SELECTOR.search(self.text)):  # the game expands it to names
            return heard.startswith(self.text[: selector.start()]) and _timing(event) == "broadcast"
        # A client hears the displayed line.
        return heard in (f"<{event.get('sender')}> {self.text}", f"[{event.get('sender')}] {self.text}")


def _timing(event: Json) -> object:
    context = event.get("context")
    return context.get("timing") if isinstance(context, dict) else None


class Echoes:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._said: dict[Request, _Words] = {}
        self._commands: dict[Request, int] = {}  # in flight, each with its number
        self._commands_sent = 0
        self._output: Counter[str] = Counter()
        self._output_until = 0.0
        self._feedback_until = 0.0
        # Output that came before its answer, each with the number of the last command that could own it.
        self._undecided: deque[tuple[int, Json]] = deque()

    def sending(self, request: Request) -> None:
        params = request.params
        if request.op == "command":
            self._commands_sent += 1
            self._commands[request] = self._commands_sent
            if request.changes and (text := spoken_text(params["command"])):
                self._said[request] = _Words("chat", text.strip(), is_command=True)
        elif request.op == "mark":
            self._said[request] = _Words("mark", params["text"].strip(), is_command=False)
        elif request.op == "chat":
            self._said[request] = _Words("chat", params["message"].strip(), is_command=False)

    def answered(self, request: Request) -> None:
        now = trio.current_time()
        if words := self._said.get(request):
            words.until = now + _GRACE
            self._forget_words(now)
        if self._commands.pop(request, None) is None:
            return
        if now > self._output_until or len(self._output) > _MAX_KEPT:
            self._output.clear()
        self._output_until = now + _GRACE
        if request.reply is not None and "output" in request.reply:
            self._output.update(map(str, request.reply["output"]))
        else:  # the client vantage, or a lost answer: its output cannot be told from anyone else's
            self._feedback_until = now + _FEEDBACK
        if self._undecided:
            self._core.events.publish(self._decide())

    def mark(self, events: list[Json]) -> list[Json]:
        """The events that can be journalled now, ours with `echo: true`."""
        ready = []
        for event in events:
            kind = event.get("type")
            if kind == "game":
                self._undecided.append((self._commands_sent, event))
                ready += self._decide()
            elif self._said and kind in ("chat", "mark") and self._is_ours(event):
                ready.append(event | {"echo": True})
            else:
                ready.append(event)
        return ready

    def _decide(self) -> list[Json]:
        now, decided = trio.current_time(), []
        oldest_in_flight = next(iter(self._commands.values()), math.inf)
        while self._undecided:
            last_possible, event = self._undecided[0]
            text = str(event.get("text"))
            if self._output[text] and now <= self._output_until:
                self._output[text] -= 1
                if not self._output[text]:
                    del self._output[text]
                decided.append(event | {"echo": True})
            elif oldest_in_flight > last_possible or len(self._undecided) > _MAX_KEPT:
                decided.append(event | {"echo": True} if now <= self._feedback_until else event)
            else:
                break
            self._undecided.popleft()
        return decided

    def _is_ours(self, event: Json) -> bool:
        if _timing(event) == "receipt":  # it came from a player's keyboard
            return False
        if event["type"] == "chat" and not self._core.link.hears_own_speech:
            return False
        self._forget_words(now := trio.current_time())
        for request, words in self._said.items():
            if words.kind == event["type"] and now <= words.until and words.match(event):
                if _timing(event) != "broadcast":  # only a command to many speakers echoes more than once
                    del self._said[request]
                return True
        return False

    def _forget_words(self, now: float) -> None:
        while self._said:
            request, words = next(iter(self._said.items()))
            if now <= words.until and len(self._said) <= _MAX_KEPT:
                break
            del self._said[request]
