import enum


class Effect(enum.IntEnum):
    """The most that a call can do. Roles and approvals are decided by it."""

    READ = 0
    SPEAK = 1
    WRITE = 2
    DESTRUCTIVE = 3

    def __str__(self) -> str:
        return self.name.lower()
