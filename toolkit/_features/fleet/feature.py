"""What a fleet's workers add to the daemon."""

from attrs import frozen

from toolkit._core.events.contexts import Contexts
from toolkit._core.features import Feature
from toolkit._core.hosting.transports import Daemon
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.fleet.jobs import Jobs


@frozen
class Fleet(Feature):
    jobs: Jobs
    deliveries: Deliveries
    contexts: Contexts
    daemon: Daemon
