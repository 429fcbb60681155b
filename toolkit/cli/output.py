"""What commands print. Chat is in it, so nothing reaches the terminal unescaped."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from toolkit._base.errors import ToolkitError, printable


def print_json(value: object, *, indent: int | None = 2, file: TextIO | None = None) -> None:
    file = file or sys.stdout
    text = json.dumps(value, indent=indent, ensure_ascii=(file.encoding or "").lower() != "utf-8")
    print("\n".join(map(printable, text.split("\n"))), file=file, flush=True)


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), flush=True)


def command_line(*words: str) -> str:
    """A command to paste into this system's shell."""
    import shlex
    import subprocess

    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    if table.row_count:
        Console(width=None if sys.stdout.isatty() else 240).print(table)
    else:
        print(empty)


def local_time(millis: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(millis / 1000))


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float, float | None, str], None] | None]:
    """An `on_progress` that draws on a terminal's standard error, from its first report on."""
    bar: Any = None

    def draw(done: float, total: float | None, message: str) -> None:
        nonlocal bar
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if bar is None:
            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task("")
        bar.update(bar.task_ids[0], completed=done, total=total, description=escape(printable(message)))

    with contextlib.ExitStack() as stack:
        yield draw if sys.stderr.isatty() else None


def print_result(result: Any, out: Path | None) -> None:
    """With `out`, the first picture goes there, and the file's name takes the place of its data."""
    try:
        if out:
            _save_image(next(_images(result), None), out)
    finally:
        print_json(result)


def without_pictures(result: Any) -> Any:
    """Their data would fill a terminal many times over."""
    for image in _images(result):
        del image["data"]
    return result


def _save_image(image: dict[str, Any] | None, out: Path) -> None:
    import base64

    if image is None:
        raise ToolkitError("bad_request", f"The call ran, but it gave no picture to save as {out}.")
    try:
        out.write_bytes(base64.b64decode(image["data"]))
    except (OSError, ValueError) as error:
        raise ToolkitError("bad_request", f"The call ran, but its picture was not saved: {error}.") from None
    del image["data"]
    image["file"] = str(out)


def _images(value: Any) -> Iterator[dict[str, Any]]:
    match value:
        case {"mediaType": str(kind), "data": str()} if kind.startswith("image/"):
            yield value
        case dict() | list():
            for each in value.values() if isinstance(value, dict) else value:
                yield from _images(each)
