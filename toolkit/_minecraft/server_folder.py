"""The files in a server's own folder that say how to reach it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import webencodings

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text
from toolkit._minecraft.snbt import join_surrogates

_BLANKS = " \t\f"
_LINE_END = re.compile(r"\r\n|\r|\n")
_ENTRY = re.compile(r"((?:[^\\=: \t\f]++|\\.)*+)[ \t\f]*+[=:]?[ \t\f]*+(.*)", re.S)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
MOD_FOLDER = Path("mc-agent-server")  # where the interface mod keeps its files
DOCKER_PASSWORD_FILE = ".rcon-cli.env"  # the itzg Docker image writes it at each start


def parse_properties(data: bytes) -> dict[str, str]:
    """By the rules of java.util.Properties, so trailing spaces and quotes are part of a value."""
    properties = {}
    for number, line in _logical_lines(_decode(data)):
        entry = _ENTRY.match(line)
        assert entry is not None  # every part is optional
        properties[_unescape(entry[1], number)] = _unescape(entry[2], number)
    return properties


def _decode(data: bytes) -> str:
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:  # the server then reads all of it as Latin-1
        text = error.object.decode("latin-1")
    if "\0" in text[:2]:
        raise SetupError(
            "server.properties has NUL characters, as UTF-16 with no BOM does. Save it as UTF-8."
        )
    return text


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each entry with its continuation lines joined, and the number of its last line."""
    parts: list[str] = []
    for number, raw in enumerate([*_LINE_END.split(text), ""], 1):
        line = raw.lstrip(_BLANKS)
        if not parts and line[:1] in ("", "#", "!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2 == 0:
            yield number, "".join([*parts, line])
            parts = []
        elif line != "\\":
            parts.append(line[:-1])


def _unescape(text: str, number: int) -> str:
    def decode(match: re.Match[str]) -> str:
        code = match[1]
        if code == "u":  # the line is not quoted, since it may hold a password
            raise SetupError(
                f"Line {number} of server.properties has \\u without four hex digits after it. "
                "Write a backslash as \\\\."
            )
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    return join_surrogates(_ESCAPE.sub(decode, text))


def server_properties(server_dir: Path) -> dict[str, str]:
    """Empty where there is no readable file."""
    with contextlib.suppress(OSError, SetupError):
        return parse_properties((server_dir / "server.properties").read_bytes())
    return {}


def world_container(server_dir: Path) -> Path:
    """Where Paper and its kin keep the worlds. They too pass over a bukkit.yml that does not parse."""
    with contextlib.suppress(SetupError):
        text = read_text(server_dir / "bukkit.yml")
        import yaml  # which is slow to import

        with contextlib.suppress(yaml.YAMLError, RecursionError, LookupError, TypeError):
            return Path(server_dir, yaml.load(text, yaml.BaseLoader)["settings"]["world-container"])
    return server_dir


def has_rcon(server_dir: Path) -> bool:
    return server_properties(server_dir).get("enable-rcon", "").strip().lower() == "true"


def docker_password(server_dir: Path) -> str:
    """Empty where there is none."""
    with contextlib.suppress(SetupError):
        for line in read_text(server_dir / DOCKER_PASSWORD_FILE).split("\n"):
            if line.startswith("password="):
                return line.removeprefix("password=").strip()
    return ""
