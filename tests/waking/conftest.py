import sys
import textwrap

import pytest
from support.programs import PRELUDE


@pytest.fixture
def program(tmp_path):
    """Settings for a receiver that runs this code, which can `call`, leave a `note` and `wait_for` one."""

    def settings(code, **options):
        script = tmp_path / "agent.py"
        script.write_text(PRELUDE.format(notes=str(tmp_path)) + textwrap.dedent(code), "utf-8")
        receiver = {"command": [sys.executable, "-S", str(script)], "agent": "bot"}
        return {"receivers": {"helper": receiver | options}}

    return settings
