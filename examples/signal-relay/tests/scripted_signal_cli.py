"""Stands in for `signal-cli jsonRpc`. It notes each request in a folder, and starts once `go` is there."""

import json
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
while not (folder / "go").exists():
    time.sleep(0.01)
print("A notice that is not JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    with (folder / "requests").open("a", encoding="utf-8") as notes:
        notes.write(line)
    if request["method"] == "crash":
        sys.exit(3)
    if request["method"] == "hear":
        print(json.dumps({"jsonrpc": "2.0", "method": "receive", "params": request["params"]}))
    result = {"timestamp": 1, "results": [{"type": "SUCCESS"}], "params": request.get("params")}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
