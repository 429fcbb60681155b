"""For a transport that listens: a guarded port, and what may be served on it."""

from typing import TYPE_CHECKING

from toolkit._base.lazy import lazy_exports

if TYPE_CHECKING:
    from toolkit._clients.requests import MAX_REQUEST_BYTES
    from toolkit.serving._http import serve_http
    from toolkit.serving._listener import Peer, listen
    from toolkit.serving._origin import bearer_token, check_headers, header, refusal_status
    from toolkit.serving._session import Session
    from toolkit.serving._sign_ins import SignIns
    from toolkit.serving._subscription import Outlet
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "_http": "serve_http",
            "_listener": "Peer listen",
            "_origin": "bearer_token check_headers header refusal_status",
            "_session": "MAX_REQUEST_BYTES Session",
            "_sign_ins": "SignIns",
            "_subscription": "Outlet",
        },
    )

__all__ = [
    "MAX_REQUEST_BYTES",
    "Outlet",
    "Peer",
    "Session",
    "SignIns",
    "bearer_token",
    "check_headers",
    "header",
    "listen",
    "refusal_status",
    "serve_http",
]


def __dir__() -> list[str]:
    return __all__
