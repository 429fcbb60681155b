"""What the core's own operations share."""

from toolkit._core.core import Core
from toolkit._interfaces.plugin import Plugin

MAX_POLL = 60


def core_of(plugin: Plugin) -> Core:
    core: Core = plugin.state
    return core
