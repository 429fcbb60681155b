import enum


class Effect(enum.IntEnum):
    """The most that a call can do. Roles and approvals are decided by it. The journal stores the numbers."""

    READ = 0
    STORE = 1  # it writes only to its plugin's own store
    SPEAK = 2
    WRITE = 3
    DESTRUCTIVE = 4

    def __str__(self) -> str:
        return self.name.lower()
