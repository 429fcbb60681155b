"""What a link can do, against what an operation needs."""

from collections.abc import Collection

from toolkit._interfaces.operation import Declaration

_USUAL = {
    "server": "state entities player command context wait mark snapshot events:game events:chat",
    "client": "state entities command chat record wait screen mark connect world lan",
}


def usual_capabilities(vantage: str) -> frozenset[str]:
    """Those of the interface mod."""
    return frozenset(_USUAL[vantage].split())


def missing_for(declared: Declaration, capabilities: Collection[str], vantage: str) -> list[str]:
    missing = [name for name in declared.requires if name not in capabilities]
    return missing or ([] if declared.vantage in (None, vantage) else [f"{declared.vantage} vantage"])
