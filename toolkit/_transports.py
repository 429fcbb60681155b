"""In a checkout, this stands for `../transports`, which the wheel installs in its place."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[1] / "transports")]
