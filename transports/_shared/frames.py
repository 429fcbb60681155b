import json
import re
from typing import Any

import msgspec

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_from_game(line: bytes) -> Any:
    """Java writes bare NaN and half surrogate pairs. They become null and U+FFFD."""
    try:
        return msgspec.json.decode(line)
    except ValueError:
        value = json.loads(line.decode(errors="replace"), parse_constant=lambda _: None)
        return json.loads(_LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
