"""Which players may go on talking to one receiver's agent without calling it by name."""

_MAX_PLAYERS = 10_000


class FollowUps:
    """Each reply lets one message through, so a player's talk with others does not keep waking the agent."""

    def __init__(self) -> None:
        self._asked_at: dict[str, float] = {}  # by name in lower case, the oldest first
        self._answered_at: dict[str, float] = {}

    def asked(self, player: str, at: float) -> None:
        self._forget(player)
        self._asked_at[player] = at
        if len(self._asked_at) > _MAX_PLAYERS:
            self._forget(next(iter(self._asked_at)))

    def answered(self, player: str, at: float, patience: float) -> None:
        """It counts only for a player who woke this receiver within `patience` seconds."""
        if player in self._asked_at and at - self._asked_at[player] <= patience:
            self._answered_at[player] = at

    def is_open(self, player: str, at: float, seconds: float) -> bool:
        # A chat's time is cut to the millisecond, so it can seem to come just before the reply.
        return player in self._answered_at and -0.001 <= at - self._answered_at[player] < seconds - 0.001

    def _forget(self, player: str) -> None:
        self._asked_at.pop(player, None)
        self._answered_at.pop(player, None)
