"""Bytes in, lines out. Only the LF byte ends a line: chat may hold U+0085 and U+2028."""


class LineFramer:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._parts: list[bytes] = []
        self._size = 0
        self._is_skipping = False

    def feed(self, data: bytes) -> list[bytes | None]:
        """The lines that `data` completes. None stands for one past the limit, as soon as that is known."""
        *ended, rest = data.split(b"\n")
        if not (rest or self._parts or self._is_skipping or len(data) > self.limit or b"\r" in data):
            return [*ended]  # the usual case
        lines: list[bytes | None] = []
        for line in ended:
            if self._is_skipping:
                self._is_skipping = False
                continue
            whole = b"".join([*self._parts, line]) if self._parts else line
            self._parts, self._size = [], 0
            lines.append(whole.removesuffix(b"\r") if len(whole) <= self.limit else None)
        if rest and not self._is_skipping:
            self._parts.append(rest)
            self._size += len(rest)
            if self._size > self.limit:
                self._parts, self._size, self._is_skipping = [], 0, True
                lines.append(None)
        return lines

    @property
    def unfinished_bytes(self) -> int:
        return self._size

    def unfinished(self) -> bytes:
        return b"".join(self._parts)
