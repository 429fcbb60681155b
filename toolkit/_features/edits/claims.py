"""The claims of every system that has an entry point, kept fresh."""

import functools
import logging
import math
from collections.abc import Mapping, Sequence
from importlib.metadata import EntryPoint
from pathlib import Path

import trio
from attrs import evolve, field, frozen

from toolkit import Claim
from toolkit._core.game.connection import GameConnection
from toolkit._core.plugins.registry import installed
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.server_folder import server_properties
from toolkit.gamedata import Box
from toolkit.worlds import SavedWorld

log = logging.getLogger("toolkit.claims")

GROUP = "toolkit.claims"
FRESH_SECONDS = 2.0


@frozen
class Register:
    """By system. Here `world` is a dimension, the lowest corner comes first, and members are lower-case."""

    claims: Mapping[str, Sequence[Claim]] = field(factory=dict)
    faults: Mapping[str, str] = field(factory=dict)  # why a system's claims are not known

    def __bool__(self) -> bool:
        return bool(self.faults) or any(self.claims.values())


class Claims:
    def __init__(self, link: GameConnection) -> None:
        self.last = Register()
        self._config = link.config
        self._files = link.files
        self._read_at = -math.inf
        self._turn = trio.Lock()

    async def current(self) -> Register:
        if trio.current_time() - self._read_at >= FRESH_SECONDS:
            async with self._turn:
                if trio.current_time() - self._read_at >= FRESH_SECONDS:
                    register = await trio.to_thread.run_sync(self._read, abandon_on_cancel=True)
                    for system, fault in register.faults.items() - self.last.faults.items():
                        log.warning("No agent changes blocks until %s can be read: %s", system, fault)
                    self.last, self._read_at = register, trio.current_time()
        return self.last

    def names(self) -> dict[str, str]:
        """By UUID. It blocks."""
        players = self._files.world.players() if self._files.world else {}
        return {uuid: name for uuid, name in players.items() if name}

    def aliases(self, player: str | None) -> set[str]:
        """A claim may list a member by UUID or by name. It blocks."""
        accounts = ({uuid, name.lower()} for uuid, name in self.names().items())
        return (
            next((each for each in accounts if player.lower() in each), {player.lower()}) if player else set()
        )

    def _read(self) -> Register:
        world = self._files.world
        if not (server := self._config.server_dir or (world and world.server_folder)):
            return Register()
        claims, faults = {}, {}
        for entry in _systems():
            if entry.name not in self._config.policy.ignored_claims:
                try:
                    if found := list(entry.load()(server)):
                        dimensions = _dimensions_by_world(server, world)
                        claims[entry.name] = [_tidied(claim, dimensions) for claim in found]
                except Exception as error:  # a plugin's, which may be of any kind
                    faults[entry.name] = str(error) or type(error).__name__
        return Register(claims, faults)


def _dimensions_by_world(server: Path, world: SavedWorld | None) -> dict[str, str]:
    """By the names that Bukkit gives them."""
    level = saved.nbt if world and (saved := world.level()) else {}
    main = str(server_properties(server).get("level-name") or level.get("LevelName", "world")).lower()
    others = {each.replace(":", "_"): each for each in (world.dimensions() if world else ())}
    own = {"": OVERWORLD, "_nether": "minecraft:the_nether", "_the_end": "minecraft:the_end"}
    others |= {f"{main}_{name}": each for name, each in others.items()}
    return others | {main + ending: each for ending, each in own.items()}


def _tidied(claim: Claim, dimensions: Mapping[str, str]) -> Claim:
    name = claim.world.strip().lower()
    return evolve(
        claim,
        world=name if ":" in name else dimensions.get(name, f"minecraft:{name.replace(' ', '_')}"),
        box=Box.of(map(int, claim.box)),
        members=frozenset(each.strip().lower() for each in claim.members),
        priority=int(claim.priority),
    )


@functools.cache
def _systems() -> list[EntryPoint]:
    return installed(GROUP)
