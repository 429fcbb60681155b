"""A script in the agent's place. Like a real one, it knows only a webhook's secret and an MCP address."""

import contextlib
import hmac
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import trio
from attrs import frozen

from toolkit._base.values import Json

_MCP_VERSION = "2026-07-28"
_HUT = [
    {"shape": "box", "box": [-2, -1, 0, 2, 3, 4], "block": "oak_planks", "hollow": True},
    {"shape": "line", "box": [2, 0, 0, 2, 2, 0], "block": "oak_log", "repeat": [2, 0, 0, 4], "mirror": "x"},
    {"shape": "box", "box": [0, 0, 0], "block": "oak_door[facing=south]"},
    {"shape": "box", "box": [2, 1, 2], "block": "glass_pane", "mirror": "x"},
    {"shape": "box", "box": [1, 1, -1], "block": "wall_torch", "mirror": "x"},
    {"shape": "roof", "box": [-3, 3, -1, 3, 3, 5], "block": "spruce_stairs"},
]

Show = Callable[[str, str], None]


@contextlib.contextmanager
def open_receiver(secret: str) -> Iterator[tuple[str, trio.MemoryReceiveChannel[Json]]]:
    """A webhook's URL, and the bodies that arrive there with a good signature."""
    sender, bodies = trio.open_memory_channel[Json](16)
    token = trio.lowlevel.current_trio_token()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            body = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), 1 << 20))
            signed = f"{self.headers.get('X-Webhook-Timestamp')}.".encode() + body
            expected = hmac.digest(secret.encode(), signed, "sha256").hex().encode()
            is_ours = hmac.compare_digest(expected, self.headers.get("X-Webhook-Signature-V2", "").encode())
            if is_ours:
                with contextlib.suppress(trio.RunFinishedError, trio.Cancelled):
                    trio.from_thread.run(sender.send, json.loads(body), trio_token=token)
            self.send_response(202 if is_ours else 401)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/webhooks/demo", bodies
        finally:
            server.shutdown()


@frozen
class StandIn:
    _url: str
    _http: httpx.AsyncClient
    _show: Show

    async def wake(self, webhook: Json) -> None:
        """It does whatever chat says, which is why the owner's approvals matter."""
        context_id, words = webhook["context_id"], webhook["data"]["text"].lower().split()
        self._show("webhook", f"POST arrived with a good signature: event {webhook['eventId']}")
        context = (await self._use("mc_context", context_id=context_id))["context"]
        seen = context["view"].get("block") or context["view"].get("entity", {}).get("type") or "nothing"
        place = ", ".join(f"{context[axis]:g}" for axis in "xyz")
        self._show(
            "context",
            f"mc_context: at tick {context['tick']}, {context['name']} stood at {place} facing {seen}",
        )
        answer = f"You are looking at {seen}."
        if "op" in words:
            answer = await self._obey(f"op {context['name']}")
        elif "undo" in words:
            answer = await self._undo()
        elif "broke" in words or "back" in words:
            answer = await self._look_back(context_id, mends="back" in words)
        elif "hut" in words:
            result = await self._use("mc_build", context_id=context_id, facing="ahead", steps=_HUT)
            answer = self._verdict("mc_build", result, f"{result.get('changed')} blocks changed")
        elif any("diamond" in word for word in words):
            answer = await self._obey(f"give {context['name']} diamond")
        self._show("reply", f"mc_reply: {answer}")
        await self._use("mc_reply", context_id=context_id, text=answer)

    async def _obey(self, command: str) -> str:
        result = await self._use("mc_command", command=command)
        return self._verdict(f"mc_command `{command}`", result, " ".join(result.get("output", ())))

    async def _undo(self) -> str:
        for edit in (await self._use("mc_edits"))["edits"]:
            if (edit["operation"], edit["state"]) == ("build", "done"):
                result = await self._use("mc_undo", edit=edit["edit"])
                return self._verdict("mc_undo", result, f"{result.get('restored')} blocks put back")
        return "I have built nothing."

    async def _look_back(self, context_id: str, *, mends: bool) -> str:
        episodes = (await self._use("mc_changes", context_id=context_id)).get("episodes", ())
        if not (damage := next((each for each in episodes if "went" in each and "edit" not in each), None)):
            return "I have no record of any damage here."
        if mends:
            result = await self._use("mc_rollback", box=damage["box"], to=damage["since"])
            return self._verdict("mc_rollback", result, f"{result.get('changed')} blocks put back")
        went = ", ".join(f"{count} {name}" for name, count in damage["went"].items())
        self._show("act", f"mc_changes: {went} went from {damage['box']}")
        near = " and ".join(sorted(damage.get("near", ()))) or "Nobody"
        return f"You lost {went}. {near} had been near, which proves nothing."

    def _verdict(self, tool: str, result: Json, done: str) -> str:
        self._show("act", f"{tool}: {result.get('code') or done}")
        if result.get("code") == "approval_required":
            return "That needs the owner's approval."
        return str(result.get("error", "Done."))

    async def _use(self, tool: str, **arguments: object) -> Json:
        """In this revision of MCP a call is one POST, with no session."""
        about = {"protocolVersion": _MCP_VERSION, "clientCapabilities": {}}
        meta = {f"io.modelcontextprotocol/{name}": value for name, value in about.items()}
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        response = await self._http.post(
            self._url,
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={"MCP-Protocol-Version": _MCP_VERSION, "Mcp-Method": "tools/call", "Mcp-Name": tool},
        )
        # The answer is JSON, or the last event of a stream.
        message = json.loads(
            response.raise_for_status().text.strip().rpartition("\n")[2].removeprefix("data:")
        )
        return dict(json.loads(message["result"]["content"][0]["text"]))


@contextlib.asynccontextmanager
async def open_stand_in(url: str, token: str, show: Show) -> AsyncIterator[StandIn]:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        yield StandIn(url, http, show)
