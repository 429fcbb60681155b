from toolkit._core.hosting.transports import TransportHost
from toolkit._interfaces.host import Host


def hosted(host: Host) -> TransportHost:
    if not isinstance(host, TransportHost):
        raise TypeError("toolkit.serving needs the host that the daemon handed to this transport")
    return host
