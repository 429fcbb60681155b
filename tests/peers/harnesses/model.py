"""A scripted model on loopback, in the three dialects that the harnesses speak."""

import json
import re
import uuid
from http.server import BaseHTTPRequestHandler


class Model(BaseHTTPRequestHandler):
    """Answers with `server.script(context_id)`'s next step: final text, or a tool's name and arguments.

    It is also the harness's proxy, and refuses whatever would leave the machine.
    """

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.send_error(403)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not (speak := DIALECTS.get(self.path.partition("?")[0])):
            return self.send_error(404)
        self.server.requests.append(request := json.loads(body))
        context_id = re.search(r"Context id: ([\w-]*)", body)
        steps_taken = len(set(re.findall(r"call_[0-9a-f]{32}", body)))
        step = self.server.script(context_id and context_id[1])[steps_taken]
        answer = speak(step, f"call_{uuid.uuid4().hex}", request)
        if is_stream := isinstance(answer, list):
            text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in answer)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        return self.wfile.write((text if is_stream else json.dumps(answer)).encode())


def messages(step, call, request):
    if isinstance(step, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": call, "name": f"mcp__mc-agent__{step[0]}", "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(step, call, _):
    """Codex's model calls tools from JavaScript. A step of one item is such a script itself."""
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        script = step[0] if len(step) == 1 else f"await tools.mcp__mc_agent__{step[0]}({json.dumps(step[1])})"
        item = {"type": "custom_tool_call", "call_id": call, "name": "exec", "input": f"text({script})"}
    return [
        {"type": "response.created", "response": {"id": "scripted"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "scripted"}},
    ]


def chat_completions(step, call, request):
    message, finish = {"role": "assistant", "content": step}, "stop"
    if not isinstance(step, str):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        message |= {"content": None, "tool_calls": [{"id": call, "type": "function", "function": function}]}
        finish = "tool_calls"
    head = {"id": "scripted", "object": "chat.completion", "created": 1, "model": request["model"]}
    return head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


DIALECTS = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": chat_completions}
