from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any


class Store(ABC):
    """A plugin's own JSON values and bytes, kept across restarts."""

    __slots__ = ()

    @abstractmethod
    def get(self, key: str, default: Any = None) -> Any: ...

    @abstractmethod
    def set(self, key: str, value: object) -> None: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def items(self, prefix: str = "") -> list[tuple[str, Any]]:
        """Those whose key starts with `prefix`, in the order of their keys."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager["Store"]:
        """The block's writes are all kept when it ends, or none if it raises. Till then only it sees them."""
