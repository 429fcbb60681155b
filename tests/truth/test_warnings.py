"""What would otherwise go wrong in silence."""

import base64
import json
import time

import pytest
import standardwebhooks

from toolkit._features.deliveries.inbox import filter_warning
from toolkit._settings.model import Filter
from toolkit.webhooks import headers_for


@pytest.mark.parametrize(
    ("wanted", "warning"),
    [
        (Filter(types=("deaths",)), "Did you mean 'death'?"),
        (Filter(types=("Join",)), "Did you mean 'join'?"),
        (Filter(events=("chat",), types=("death",)), "in the category game"),
        (Filter(types=("sky.dawn",)), "in the category plugin"),
        (Filter(types=("death",), senders=("Wren",)), "only to chat"),
        (Filter(senders=("Wren, Moss",)), "not one player's name"),
        (Filter(types=("chat", "death", "event_gap"), senders=(".Sam Lee",), pattern="@agent"), None),
        (Filter(events=("*",), types=("sky.dawn", "approval_asked")), None),
    ],
)
def test_a_filter_that_cannot_match(wanted, warning):
    assert warning in filter_warning(wanted) if warning else filter_warning(wanted) is None


@pytest.mark.parametrize(
    "secret", [base64.b64encode(b"k" * 31).decode(), "c0ffee" * 5, "whsec_" + "a2V5" * 8]
)
def test_the_standards_library_verifies_a_base64_secret(secret):
    headers = headers_for(b"{}", secret, "id", {"eventId": "e", "category": "chat"}, 1, time.time())
    standardwebhooks.Webhook(secret).verify(b"{}", headers)
    if not secret.startswith("whsec_"):  # as Hermes takes it
        standardwebhooks.Webhook(secret.encode()).verify(b"{}", headers)


def test_doctor_reports_a_log_and_then_chat_that_it_cannot_read(machine):
    def finding(check, status="fail"):
        while True:
            checks = json.loads(machine.run("doctor", "--json").stdout)["checks"]
            if found := [each for each in checks if (each["check"], each["status"]) == (check, status)]:
                return found[0]

    machine.start_game("--serve", "rcon")
    log = machine.folder / "other.log"
    log.write_text("12h00 | <Wren> a\n")
    machine.home.mkdir()
    (machine.home / "toolkit.toml").write_text(
        f"link = 'rcon'\nrcon.log_file = '{log}'\n"
        f"[receivers.a]\nurl = 'http://127.0.0.1:{machine.port}/'\nsecret = 's'\ntypes = ['deaths']\n"
    )
    machine.start_daemon(ready="Did you mean 'death'?")
    assert "rcon.logError" in finding("log")["fix"]
    assert "'death'" in finding("filter a", "risk")["message"]
    with log.open("a") as file:
        file.write("[12:00:00] [Async Chat Thread - #0/INFO]: Elder Wren: hello\n")
    assert "chat_pattern = " in finding("chat")["message"]
