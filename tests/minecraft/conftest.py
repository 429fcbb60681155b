import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"


def sample_text(name):
    if not (SAMPLES / name).exists():
        pytest.skip("the public samples are not beside this checkout")
    return (SAMPLES / name).read_text(encoding="utf-8")


@pytest.fixture
def sample_replies():
    return json.loads(sample_text("server-output.json"))["replies"]


@pytest.fixture
def recordings():
    return [json.loads(line) for line in sample_text("game-recordings.jsonl").split("\n") if line]
