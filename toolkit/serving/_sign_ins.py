from toolkit._clients.client import Client
from toolkit._interfaces.plugin import Host
from toolkit.serving._listener import hosted


class SignIns:
    """For a web page of the owner's: the one-use codes that `console_link` gives, and sessions made of them.

    A code or session that is not valid raises `unauthorized`.
    """

    def __init__(self, host: Host) -> None:
        self._host = hosted(host)

    def for_code(self, code: str) -> Client:
        """Whoever asked for it. The code is not used up."""
        return self._host.client(self._host.passes.links.check(code))

    def trade(self, code: str) -> str:
        """Use a code up, for a session's token."""
        return self._host.passes.trade(code)

    def for_session(self, token: str) -> Client:
        return self._host.client(self._host.passes.sessions.check(token))

    def end(self, token: str) -> None:
        self._host.passes.sessions.end(token, "You signed out, or signed in anew.")

    def way_in(self) -> dict[str, str]:
        """For a visitor who is not signed in: the `command` that makes a link, and `where` to enter it."""
        return dict(self._host.passes.way_in)
