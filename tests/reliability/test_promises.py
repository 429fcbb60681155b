import re
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "contributing" / "promises.md"


def test_each_promise_in_the_docs_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", PAGE.read_text("utf-8")))
    files = HERE.parent.rglob("*.py")
    written = {name for path in files for name in re.findall(r"def (test_\w+)", path.read_text("utf-8"))}
    assert len(named) > 40
    assert named <= written
