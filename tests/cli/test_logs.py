import json
import logging
import sys

from toolkit._core.policy.agents import new_token
from toolkit.cli.process import _Formatter


def test_no_secret_and_no_forged_line_reaches_a_log():
    token = new_token()
    try:
        raise ValueError(f"hunter2-password\n2026-01-01 INFO forged\x1b[2J {token}")
    except ValueError:
        record = logging.LogRecord(
            "toolkit", logging.ERROR, "", 0, "%s", ("a\nb\x1b hunter2-password",), sys.exc_info()
        )
    first, *rest = _Formatter(["hunter2-password"], as_json=False).format(record).split("\n")
    assert first.endswith("a\\u000ab\\u001b <secret>")
    assert all(line.startswith("    ") and line.isprintable() for line in rest)
    as_json = _Formatter(["hunter2-password"], as_json=True).format(record)
    assert json.loads(as_json)["message"] == "a\nb\x1b <secret>"
    assert not any(secret in text for secret in (token, "hunter2") for text in (as_json, *rest))
