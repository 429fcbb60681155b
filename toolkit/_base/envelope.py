"""What every server of the JSON-lines API reads from a request, and writes round an answer."""

from toolkit._base.errors import ToolkitError, error_to_json
from toolkit._base.values import Json, encode

NO_TICKET = "nobody"  # as a ticket: the call serves nobody, even where no receiver names its agent
MADE_UP_KEY = "~made-up:"  # starts a key that a relay gave a call whose caller had chosen none


def method_and_params(request: Json) -> tuple[str, Json]:
    method, params = request.get("method"), request.get("params") or {}
    if not isinstance(method, str) or not isinstance(params, dict):
        raise ToolkitError("bad_request", 'A request needs "method" as text, and "params" as an object.')
    return method, params


def success(request_id: object, result: object) -> bytes:
    return encode({"type": "response", "id": request_id, "ok": True, "result": result})


def failure(request_id: object, error: ToolkitError) -> bytes:
    return encode({"type": "response", "id": request_id} | error_to_json(error))
