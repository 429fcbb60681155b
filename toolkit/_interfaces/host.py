from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from toolkit._clients.client import Client
from toolkit._settings.model import Config


class Host(ABC):
    """What a transport is handed."""

    @property
    @abstractmethod
    def settings(self) -> Mapping[str, Any]:
        """`[transports.NAME]` from toolkit.toml."""

    @abstractmethod
    def report(self, **status: object) -> None:
        """Show these JSON values under the transport's name in `status`."""

    @abstractmethod
    def authenticate(self, token: str, agent: str | None = None) -> Client:
        """A client that acts as the token's holder. Raises `unauthorized` for any other token.

        With the owner's token, `agent` lowers it to that agent.
        """

    @property
    @abstractmethod
    def config(self) -> Config:
        """The daemon's own settings."""

    @abstractmethod
    def owner(self, agent: str | None = None) -> Client:
        """A client that acts as the owner, or as that agent. Never lend it to a peer."""

    @abstractmethod
    def catalog(self) -> list[dict[str, Any]]:
        """Every installed operation, as `Client.operations` describes them, whether it is offered or not."""

    @abstractmethod
    def stop(self) -> None:
        """End the daemon."""
