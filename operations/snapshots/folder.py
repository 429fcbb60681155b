"""Where the game keeps its snapshots, if that is on this machine, and who may name a place outside it."""

import os
from pathlib import Path

from toolkit import Call, ToolkitError
from toolkit._base.files import typed_path
from toolkit._base.printable import clipped
from toolkit._base.values import digest
from toolkit._minecraft.server_folder import MOD_FOLDER
from toolkit._minecraft.text import check_snapshot_name
from toolkit.helpers import Json

_FORMAT = 1
SHOWS_ALL = "A snapshot holds the entities of a whole dimension."
ELSEWHERE = "The game's files are not on this machine"


def snapshot_root(call: Call) -> Path | None:
    """Where the mod last said that it wrote, or else its usual place."""
    settings = call.config
    if not call.link.shares_files:
        return None
    learnt = call.store.get("root", {})
    places = [Path(learnt["path"])] if learnt.get("server") == _server(call) else []
    places += [settings.mod.port_file.parent / "snapshots"] if settings.mod.port_file else []
    server = settings.server_dir or Path.cwd()
    places += [server / MOD_FOLDER / "snapshots", server / "snapshots"]
    return next((place.absolute() for place in places if place.is_dir()), None)


def folder_of(call: Call, ack: Json, name: str) -> Path | None:
    """The folder that the mod has just written, if we can reach it."""
    folder = local_path(call, ack.get("dir"))
    if folder is None or folder.name != name or folder.is_symlink():
        return None
    call.store.set("root", {"version": _FORMAT, "server": _server(call), "path": str(folder.parent)})
    return folder


def local_path(call: Call, named_by_game: object) -> Path | None:
    if not (named_by_game and isinstance(named_by_game, str) and call.link.shares_files):
        return None
    path = ((call.config.server_dir or Path.cwd()) / named_by_game).absolute()
    return path if os.path.isdir(path) else None  # noqa: PTH112 (which never raises)


def locate(call: Call, directory: str) -> Path:
    """A snapshot by name or path. Only the owner's path is touched before it is known to be inside."""
    call.scope.require("see:others", SHOWS_ALL)
    root, is_owner = snapshot_root(call), call.caller.role == "owner"
    is_path = "/" in directory or "\\" in directory
    if is_path and is_owner:
        return owners_folder(directory)
    parent, name = os.path.split(os.path.normpath(directory)) if is_path else ("", directory)
    inside = {os.path.normcase(form(root)) for form in (os.path.normpath, os.path.realpath) if root}
    if is_path and os.path.normcase(parent) not in inside:
        raise _outside(directory)
    check_snapshot_name(name)
    if not call.link.shares_files:
        raise ToolkitError("unsupported", f"{ELSEWHERE}. The owner can give the path of a copy.")
    if root is None or not (root / name).is_dir():
        raise ToolkitError(
            "bad_request",
            f"There is no snapshot {name!r} on this machine. `snapshots` lists the game's; "
            "if it is among them, start the daemon with --server-dir.",
        )
    if not is_owner and (root / name).resolve().parent != root.resolve():
        raise _outside(directory)
    return root / name


def owners_folder(path: str) -> Path:
    folder = typed_path(path).absolute()
    if not os.path.isdir(folder):  # noqa: PTH112
        raise ToolkitError(
            "bad_request", f"There is no folder {clipped(str(folder), 200)!r} on this machine."
        )
    return folder


def _server(call: Call) -> str:
    settings = call.config
    return digest(str((settings.server_dir or Path.cwd()).absolute()), str(settings.mod))


def _outside(directory: str) -> ToolkitError:
    return ToolkitError(
        "forbidden",
        f"{clipped(directory, 200)!r} is not in the snapshot folder, and only the owner may name other "
        "paths. Give the snapshot's name.",
    )
