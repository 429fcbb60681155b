from ._commands import run_command as run_command
from ._control.server import ControlServer as ControlServer
from ._entities import Entity as Entity
from ._entities import Player as Player
from ._line import ModServer as ModServer
from ._rcon import RconServer as RconServer
from ._world import World as World
