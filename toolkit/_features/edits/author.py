"""The call that changes blocks."""

from contextlib import AsyncExitStack
from typing import Protocol

from attrs import Factory, define

from toolkit._core.gate.gate import Sender
from toolkit.worlds import Block


@define
class Tally:
    """What one call has done to blocks so far."""

    blocks: int = 0
    edit: int | None = None  # the last that it began
    raw_edit: int | None = None  # the one that holds all its own commands
    containers: dict[tuple[str, tuple[int, int, int]], Block] = Factory(dict)  # as that edit left them
    commands: int = 0  # of its own, that change blocks
    counts_functions: bool = False  # its caller wrote one. A tool's or a plugin's are the owner's choice.
    quiet: set[str] = Factory(set)  # the dimensions in which operators get no feedback, until it ends
    loans: AsyncExitStack = Factory(AsyncExitStack)


class Author(Sender, Protocol):
    @property
    def is_owner(self) -> bool:
        """The owner in person, and not through somebody's plugin."""

    @property
    def name(self) -> str:
        """Of the operation that was called."""

    @property
    def served(self) -> str | None:
        """Equal for calls that serve one speaker, or else one event. None for a call that proves neither."""

    @property
    def acts_for(self) -> str | None:
        """The UUID or name of the player whose claims it may change."""

    @property
    def tally(self) -> Tally: ...

    def confirm_unknown_place(self) -> None:
        """Raises unless the owner has said yes to this call, knowing that it may change blocks anywhere."""

    def confirm_no_undo(self, why: str) -> None:
        """Raises unless the owner has said yes to this call, knowing that it cannot be undone."""

    def confirm_removing_items(self, verb: str, losses: str) -> None:
        """Raises if the call rests on a yes to that command, which does not cover a container's items."""
