import runpy
from pathlib import Path


def test_the_operations_page_matches_the_registry():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "generate_operations.py"))
    page = generator["PAGE"].read_text("utf-8")
    assert page == generator["render"](), "Run `python docs/generate_operations.py`."
