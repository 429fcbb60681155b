"""A person at Hermes's terminal answers an ask in place."""

import os
import time
from subprocess import PIPE, STDOUT

import pytest
from peers.hermes.gateway import Gateway, Model, serving
from toolkit._transports.mcp.questions import QUICKEST_ANSWER


@pytest.mark.timeout(240)
def test_hermes_can_answer_a_form_whose_field_it_cannot_fill(machine):
    machine.start_game()
    machine.start_daemon()
    entry = machine.json("setup", "json")["mcpServers"]["mc-agent"]
    with serving(Model) as model:
        model.turns = []
        model.script = lambda turn: "done" if turn.results else ("mc_command", {"command": "give Wren bread"})
        hermes = Gateway(os.environ["HERMES_VENV"], machine.folder / "hermes", model)
        # Hermes by default goes on without a server that has not started in 1.5 s, and -z never waits.
        config = {"mcp_servers": {"mc-agent": entry}, "mcp_discovery_timeout": 60}
        hermes.launch(config, "chat", "-q", "feed me", stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True)
        try:
            with machine.connect() as owner:
                assert owner.call("events", since=0, category="approval", wait=60)["events"]
            time.sleep(QUICKEST_ANSWER + 1)  # the person reads
            shown, _ = hermes.process.communicate("o\n", timeout=60)
        finally:
            hermes.stop()
    assert "Gave 1" in model.turns[-1].results[0], shown
