"""The `Game` that an operation is handed: the plain one, with a net under it."""

from collections.abc import Collection, Iterable
from contextlib import AbstractAsyncContextManager

from attrs import frozen

from toolkit._base.values import Json
from toolkit._core.gate.batch import Submit
from toolkit._core.gate.port import GamePort
from toolkit._features.edits import undo
from toolkit._features.edits.author import Author
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.raw_command_guard import Doubts, Net
from toolkit._features.edits.records import Edit
from toolkit._features.edits.work import Work
from toolkit._interfaces.request import Request
from toolkit.worlds import Difference


@frozen
class GuardedPort(GamePort):
    _sender: Author
    editor: Editor
    _net: Net

    def work(self) -> Work:
        return Work(
            GamePort(self._gate, self._contexts, self._sender),
            self._sender,
            self._gate.link,
            self.editor.recovery,
        )

    async def check_edit(self, difference: Difference) -> bool:
        return await self.editor.check(self.work(), difference)

    async def edit(self, difference: Difference, label: str = "") -> Json:
        return await self.editor.edit(self.work(), difference, label)

    async def undo(self, edit: Edit) -> Json:
        return await undo.undo(self.editor, self.work(), edit)

    def guard(self, command: str) -> None:
        self._gate.guard(self._sender, command)

    async def doubts(self, commands: Iterable[str], given: Collection[str]) -> Doubts:
        return await self._net.doubts(self._sender, commands, given)

    def _sending(self, requests: list[Request]) -> AbstractAsyncContextManager[Submit]:
        is_read = not any(request.changes for request in requests)
        if (is_read and not self._net.is_busy_for(self._sender)) or self._sender.is_owner:
            return GamePort._sending(self, requests)
        return self._net.under(self.work(), requests)
