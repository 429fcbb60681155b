"""Recognises our own words when the game sends them back, so that an agent does not wake itself."""

import math
import re
from collections import Counter, deque
from collections.abc import Callable

import trio
from attrs import define

from toolkit._base.values import Json
from toolkit._interfaces.link import Op, Request
from toolkit._minecraft.classifier import spoken_text

_GRACE = 5.0  # an echo is written by another thread than the answer, so it may come after it
_FEEDBACK = 1.0  # the client vantage's answer has no output: what follows this closely is its feedback
_MAX_KEPT = 20_000
_SELECTOR = re.compile(r"@[aenprs]")
_HEADING = r"<.{1,128}?> |\[(?:\[[^]]*]|[^][]){1,128}] |You whisper to .{1,128}?: |\* .{0,128}?%s "


@define(eq=False)
class _Words:
    """Something we said, which the game may send back as `kind`."""

    kind: str
    text: str
    is_command: bool = False
    is_displayed: bool = False  # a client hears the line as it is shown
    until: float = math.inf

    def match(self, event: Json) -> bool:
        heard = str(event.get("text", "")).strip()
        if self.kind == "snapshot":
            return heard.startswith(self.text)
        if self.is_displayed and (heading := re.match(_HEADING % re.escape(str(event.get("sender"))), heard)):
            heard = heard[heading.end() :]
        if heard != self.text and self.is_command and (selector := _SELECTOR.search(self.text)):
            was_run = self.is_displayed or _timing(event) == "broadcast"
            return was_run and heard.startswith(self.text[: selector.start()])  # the game put names there
        return heard == self.text


def may_be_echo(event: Json) -> bool:
    """Chat that was captured on receipt came from a player's keyboard."""
    return event.get("type") in ("game", "chat", "mark", "snapshot") and _timing(event) != "receipt"


def _timing(event: Json) -> object:
    context = event.get("context")
    return context.get("timing") if isinstance(context, dict) else None


class Echoes:
    def __init__(self, publish: Callable[[list[Json]], None], *, is_client: bool, hears_speech: bool) -> None:
        self._publish = publish
        self._is_client = is_client
        self._hears_speech = hears_speech
        self._said: dict[Request | _Words, _Words] = {}  # once answered, it lets go of its request
        self._commands: dict[Request, int] = {}  # in flight, each with its number
        self.commands_sent = 0
        self._output: Counter[str] = Counter()
        self._output_until = 0.0
        self._feedback_until = 0.0
        # Output that came before its answer, each with the number of the last command that could own it.
        self._undecided: deque[tuple[int, Json]] = deque()

    def sending(self, request: Request) -> None:
        params, is_client = request.params, self._is_client
        if request.op == Op.COMMAND or (request.op == Op.CHAT and params["message"].startswith("/")):
            self.commands_sent += 1
            self._commands[request] = self.commands_sent
            if request.changes and (text := spoken_text(params.get("command") or params["message"])):
                self._said[request] = _Words("chat", text.strip(), is_command=True, is_displayed=is_client)
        if request.op == Op.CHAT:
            self._said.setdefault(request, _Words("chat", params["message"].strip(), is_displayed=True))
        elif request.op == Op.MARK:
            self._said[request] = _Words("mark", params["text"].strip())
        elif request.op == Op.SNAPSHOT:
            name = params.get("name")
            self._said[request] = _Words("snapshot", f"name={name} " if name else "name=snap-")

    def answered(self, request: Request) -> None:
        now = trio.current_time()
        if words := self._said.pop(request, None):
            self._said[words], words.until = words, now + _GRACE
        self._forget_words(now)
        if self._commands.pop(request, None) is None:
            return
        if now > self._output_until or len(self._output) > _MAX_KEPT:
            self._output.clear()
        self._output_until = now + _GRACE
        if isinstance(output := (request.reply or {}).get("output"), list):
            self._output.update(map(str, output))
        else:  # the client vantage, or a lost answer: its output cannot be told from anyone else's
            self._feedback_until = now + _FEEDBACK
        if self._undecided:
            self._publish(self._decide())

    def mark(self, events: list[Json]) -> list[Json]:
        """The events that can be journalled now, ours with `echo: true`."""
        ready = []
        for event in events:
            if event.get("type") == "game":
                self._undecided.append((self.commands_sent, event))
                ready += self._decide()
            else:
                ready.append(self.judge(event, 0) or event)
        return ready

    def judge(self, event: Json, commands_sent: int) -> Json | None:
        """The event, marked if it is ours. None while a command sent before it came may still own it."""
        if event.get("type") != "game":
            is_ours = bool(self._said) and may_be_echo(event) and self._is_ours(event)
        elif not (is_ours := self._is_our_output(str(event.get("text")))):
            if next(iter(self._commands.values()), math.inf) <= commands_sent:
                return None
            is_ours = trio.current_time() <= self._feedback_until
        return event | {"echo": True} if is_ours else event

    def _decide(self) -> list[Json]:
        decided = []
        while self._undecided:
            commands_sent, event = self._undecided[0]
            if (
                judged := self.judge(event, commands_sent if len(self._undecided) <= _MAX_KEPT else 0)
            ) is None:
                break
            decided.append(judged)
            self._undecided.popleft()
        return decided

    def _is_our_output(self, text: str) -> bool:
        if not self._output[text] or trio.current_time() > self._output_until:
            return False
        self._output[text] -= 1
        if not self._output[text]:
            del self._output[text]
        return True

    def _is_ours(self, event: Json) -> bool:
        if event["type"] == "chat" and not self._hears_speech:
            return False
        self._forget_words(now := trio.current_time())
        for key, words in self._said.items():
            if words.kind == event["type"] and now <= words.until and words.match(event):
                if _timing(event) != "broadcast":  # only a command to many speakers echoes more than once
                    del self._said[key]
                return True
        return False

    def _forget_words(self, now: float) -> None:
        while self._said:
            key, words = next(iter(self._said.items()))
            if now <= words.until and len(self._said) <= _MAX_KEPT:
                break
            del self._said[key]
