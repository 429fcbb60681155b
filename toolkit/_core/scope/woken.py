"""The scope of a call by an agent that a receiver names."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence

import trio

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError, clipped, printable
from toolkit._base.values import Json
from toolkit._core.events.fields import Audience
from toolkit._core.game.connection import GameConnection
from toolkit._core.game.world_files import CAPABILITY
from toolkit._core.policy.keys import SEE_ADDRESSES, SEE_BURIED, SEE_OTHERS, SEE_SEED
from toolkit._core.policy.permit import Permit
from toolkit._core.scope.view import Viewer, is_buried, spot
from toolkit._interfaces.game import Game
from toolkit._interfaces.plugin import Scope, Standpoint
from toolkit._minecraft.glances import Glance, Place, Subject, glances
from toolkit._minecraft.players import Player
from toolkit._minecraft.text import selector
from toolkit.worlds import SavedWorld

_ALWAYS = {
    Subject.ANYTHING: (SEE_OTHERS, "A command in it may reveal another player, or a far place."),
    Subject.BURIED: (SEE_BURIED, "A command in it tests blocks that may be buried."),
    Subject.SEED: (SEE_SEED, "A command in it shows the seed."),
    Subject.ADDRESSES: (SEE_ADDRESSES, "A command in it shows network addresses."),
}
_FAR = f"It concerns a place more than {Scope.REACH} blocks from its player."
_CLOSED = f"It would look into something more than {Scope.NEAR} blocks from its player."
_IS_VISIBLE = (
    'execute as %s unless data entity @s active_effects[{id:"minecraft:invisibility"}] '
    "unless data entity @s ActiveEffects[{Id:14}] unless data entity @s ActiveEffects[{Id:14b}]"
)
_STEP = 200  # commands that are judged in one go


class WokenScope(Scope):
    """Its `game` is not scoped."""

    def __init__(self, permit: Permit, game: Game, link: GameConnection) -> None:
        self.needs: dict[str, str] = {}  # the keys that were put off, each with its reason
        self._permit = permit
        self._game = game
        self._link = link
        self._origin = permit.origin
        self._audience = Audience(self._origin.serves if self._origin else None)
        self._is_deferring = False
        self._opened: dict[str, Viewer] = {}  # by the id of the context
        self._now: list[Viewer] | None = None  # where the player is, once that has been asked

    @property
    def is_woken(self) -> bool:
        return True

    @property
    def has_a_yes(self) -> bool:
        """Whether it was authorised to change the game."""
        return self._permit.effect >= Effect.WRITE

    @property
    def is_whole(self) -> bool:
        return self._has(SEE_OTHERS)

    def is_own(self, player: str) -> bool:
        return self.is_served(player) or self.is_whole

    def is_served(self, player: str) -> bool:
        """Unlike `is_own`, this reads no stored answer, so a thread may call it."""
        serves, wanted = self._audience.serves, player.strip().lower()
        if not (serves and serves.player):
            return False
        uuid = (serves.uuid or "").lower().replace("-", "")
        return wanted == serves.player.lower() or (bool(uuid) and wanted.replace("-", "") == uuid)

    def check_player(self, player: str) -> None:
        if not self.is_served(player):
            self.require(SEE_OTHERS, f"It concerns {printable(clipped(player, 40))}, who is not its player.")

    def check_speaker(self, player: str) -> None:
        if not self.is_served(player):
            raise ToolkitError(
                "forbidden", f"Nothing was run: a call acts only for the player whom it serves.{self._hint}"
            )

    async def check_place(self, dimension: str, place: Sequence[float]) -> None:
        points = tuple(spot(dimension, tuple(place[at : at + 3])).points[0] for at in range(0, len(place), 3))
        if self.is_whole:
            return
        if CAPABILITY in self._game.capabilities:  # they know its short names
            named = await self._game.read_world(
                lambda world: world.dimension(dimension).name, max_age=math.inf
            )
            dimension = named.value
        if not await self.reaches(Place(dimension, points)):
            self.require(SEE_OTHERS, _FAR)

    def require(self, key: str, why: str) -> None:
        if self._has(key):
            return
        self.needs[key] = why
        if not self._is_deferring:
            with self.asking():
                self._permit.require(key, why)

    async def standpoints(self) -> list[Standpoint] | None:
        return None if self.is_whole else [(each.dimension, each.position) for each in await self.viewers()]

    @contextlib.contextmanager
    def deferring(self) -> Iterator[None]:
        """While a call is assessed, a check only notes its key. So the owner gets one whole ask."""
        self._is_deferring = True
        try:
            yield
        except Exception:  # its words may tell what the call has yet to be allowed to see
            self._is_deferring, needs, self.needs = False, self.needs, {}
            for key, why in needs.items():
                self.require(key, why)
            raise
        finally:
            self._is_deferring = False

    @contextlib.contextmanager
    def asking(self) -> Iterator[None]:
        """Round the asking for `needs`. Other keys, as of a destructive build, would tell what is there."""
        try:
            yield
        except ToolkitError as error:
            if error.code != "approval_required" or not self.needs:
                raise
            told = {SEE_OTHERS: self.needs[SEE_OTHERS]} if SEE_OTHERS in self.needs else self.needs
            ask, url = error.details["ask"], error.details.get("url")
            raise ToolkitError(
                error.code,
                f"Nothing was run: {', '.join(told)} needs the owner's approval. "
                f"{' '.join(told.values())}{self._hint} The owner can answer "
                f"{f'at {url} or ' if url else ''}with `toolkit approve {ask}`. Call again after that.",
                {"ask": ask, "keys": list(told)} | ({"url": url} if url else {}),
            ) from None
        finally:
            self.needs = {}

    def open_context(self, context_id: str, bundle: Json) -> None:
        """A call with no proof sees from a context that its agent was sent."""
        is_sent = self._origin is None and self._permit.was_sent(context_id)
        if is_sent and (viewer := Viewer.of(bundle)):
            self._opened[context_id] = viewer
        if not (is_sent or self._audience.hears(bundle.get("name"), bundle.get("uuid"))):
            self.require(SEE_OTHERS, "It would open the context of another player's chat.")

    async def viewers(self) -> list[Viewer]:
        """Where the player is now comes first, and then where they spoke."""
        if self._now is None:
            origin, record = self._origin, None
            if (
                origin
                and origin.serves.player
                and self._link.connected
                and self._link.config.vantage == "server"
            ):
                record = await self._game.online(origin.serves.uuid or origin.serves.player)
            if origin and origin.context_id and "context" in self._game.capabilities:
                with contextlib.suppress(ToolkitError):  # the game is away, and we never had it
                    if viewer := Viewer.of((await self._game.context(origin.context_id))["context"]):
                        self._opened[origin.context_id] = viewer
            self._now = list(filter(None, [Viewer.of(record)]))
        return [*self._now, *self._opened.values()]

    async def reaches(self, place: Place) -> bool:
        return any(viewer.reaches(place) for viewer in await self.viewers())

    async def sees(self, player: Player, dimension: str | None) -> bool:
        """Whether a player is its own, or in plain sight of it. What the files cannot show is not."""
        if self._audience.hears(player.name, player.uuid):
            return True
        if not (dimension and (feet := player.position) and CAPABILITY in self._game.capabilities):
            return False
        viewers = [each for each in await self.viewers() if each.reaches(Place(dimension, (feet,)))]

        def is_clear(world: SavedWorld) -> bool:
            return any(viewer.has_line_to(world.dimension(dimension), feet) for viewer in viewers)

        # Only a line that was clear at the last save is worth a new one.
        if not (viewers and (await self._game.read_world(is_clear, max_age=math.inf)).value):
            return False
        if not (await self._game.read_world(is_clear)).value or "command" not in self._game.capabilities:
            return False
        return await self._passes(_IS_VISIBLE % selector("@a", name=player.name, gamemode="!spectator"))

    async def check_commands(self, commands: Mapping[str, bool]) -> None:
        """Each command comes with whether it needs a yes of its own."""
        found: set[Glance] = set()
        for count, (command, changes) in enumerate(commands.items(), start=1):
            if not count % _STEP:
                await trio.lowlevel.checkpoint()
            found |= await self._glances(command, changes=changes)
        for subject, need in _ALWAYS.items():
            if Glance(subject) in found:
                self.require(*need)
        if not self.is_whole:
            for glance in found:
                if why := await self._why_not(glance):
                    self.require(SEE_OTHERS, why)
                    break
        blocks = [glance.place for glance in found if glance.subject is Subject.BLOCK and glance.place]
        if blocks and not self._has(SEE_BURIED) and await self._any_is_buried(blocks):
            self.require(*_ALWAYS[Subject.BURIED])

    @property
    def _hint(self) -> str:
        return "" if self._origin else " This call serves nobody: give the ticket that you were woken with."

    def _has(self, key: str) -> bool:
        return key in self.needs or self._permit.holds(key)

    async def _glances(self, command: str, *, changes: bool) -> set[Glance]:
        """Most commands need no position, so the game is asked for one only after a first reading."""
        found = glances(command, self.is_served, None, changes=changes)
        if self._link.config.vantage == "client":  # it runs as a player who is not the speaker
            return found | {Glance(Subject.ANYTHING)} if found or "@" in command else found
        if Glance(Subject.ANYTHING) in found and await self.viewers() and self._now:
            home = Place(self._now[0].dimension, (self._now[0].position,))
            return glances(command, self.is_served, home, changes=changes)
        return found

    async def _why_not(self, glance: Glance) -> str | None:
        if glance.place and not await self.reaches(glance.place):
            return _FAR
        if glance.subject is Subject.CONTENTS and glance.place and not await self._is_open(glance.place):
            return _CLOSED
        if glance.subject is Subject.CREATURE:
            for viewer in await self.viewers():
                centre = {axis: round(at, 3) for axis, at in zip("xyz", viewer.position, strict=True)}
                near = selector("@s", type="!player", **centre, distance=f"..{Scope.NEAR}")
                if await self._passes(f"execute as {glance.uuid} in {viewer.dimension} if entity {near}"):
                    return None
            return _CLOSED
        return None

    async def _is_open(self, place: Place) -> bool:
        viewers = await self.viewers()
        if any(viewer.is_near(place) for viewer in viewers):
            return True
        if place.slack or CAPABILITY not in self._game.capabilities:
            return False

        def is_looked_at(world: SavedWorld) -> bool:
            cells = [viewer.looked_at(world.dimension(place.dimension)) for viewer in viewers]
            return tuple(map(math.floor, place.points[0])) in cells

        return (await self._game.read_world(is_looked_at, max_age=math.inf)).value

    async def _any_is_buried(self, places: list[Place]) -> bool:
        if CAPABILITY not in self._game.capabilities or any(place.slack for place in places):
            return True
        viewers = await self.viewers()

        def is_any(world: SavedWorld) -> bool:
            return any(
                is_buried(
                    world.dimension(place.dimension),
                    place.points[0],
                    is_near=any(viewer.is_near(place) for viewer in viewers),
                )
                for place in places
            )

        return (await self._game.read_world(is_any)).value

    async def _passes(self, test: str) -> bool:
        return "".join(await self._game.command(test)).startswith("Test passed")
