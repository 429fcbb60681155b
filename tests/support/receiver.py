"""A webhook receiver on loopback, in threads, for async and plain tests alike."""

import contextlib
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import trio

SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0LXJlY2VpdmVy"


class Post(NamedTuple):
    path: str
    headers: object
    body: bytes
    status: int

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.json["data"].get("text")


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, which may be a function of the body; None hangs up unanswered."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/webhooks/private-path?private=query"
        self.status = 202
        self.answer = b"{}"
        self.posts = []
        self.unseen = queue.SimpleQueue()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that was killed in the middle of a request is no news."""

    def settings(self, name="hook", **options):
        return {
            "receivers": {
                name: {"url": self.url, "secret": SECRET, "backoff": 0.01, "max_backoff": 0.02} | options
            }
        }

    def environment(self):
        return {
            "MC_AGENT_WEBHOOK_URL": self.url,
            "MC_AGENT_WEBHOOK_SECRET": SECRET,
            "MC_AGENT_WEBHOOK_BACKOFF": "0.01",
        }

    def take(self):
        return self.unseen.get(timeout=30)

    def take_accepted(self):
        return next(post for post in iter(self.take, None) if post.status == 202)

    async def next(self, count=None):
        """The next POST, or a list of the next `count`."""
        posts = await trio.to_thread.run_sync(
            lambda: [self.take() for _ in range(count or 1)], abandon_on_cancel=True
        )
        return posts if count else posts[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        size, receiver = int(self.headers["Content-Length"]), self.server
        if len(body := self.rfile.read(size)) < size:
            return
        status = receiver.status(body) if callable(receiver.status) else receiver.status
        post = Post(self.path, self.headers, body, status)
        receiver.posts.append(post)
        self.close_connection = status is None
        with contextlib.suppress(OSError):
            if status:
                length = len(receiver.answer)
                head = f"HTTP/1.1 {status} X\r\nLocation: /elsewhere\r\nContent-Length: {length}\r\n\r\n"
                self.wfile.write(head.encode() + receiver.answer)
        receiver.unseen.put(post)

    def log_message(self, *_):
        pass
