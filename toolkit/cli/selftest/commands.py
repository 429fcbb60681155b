"""Commands, and what the game answers."""

from collections.abc import Iterator

from toolkit.cli.selftest.trial import NotTriedError, SurpriseError, Trial

_NOBODY = "@a[tag=toolkit_selftest]"
_STORAGE = "storage toolkit:selftest text"
_WORDS = "n\N{LATIN SMALL LETTER E WITH ACUTE} \N{SNOWMAN} \N{CJK UNIFIED IDEOGRAPH-4E2D}"
_LONGEST_OVER_RCON = 1446
_LONGEST_ON_PAPER = 1416


def commands(trial: Trial) -> Iterator[str]:
    for prefix in ("", "/", "execute in minecraft:overworld run "):
        trial.says(f"{prefix}execute unless entity {_NOBODY}", "Test passed")
    yield "They run, also with a slash and inside `execute`."
    trial.says("toolkit_selftest_has_no_such_command", fails=True)
    trial.says("execute if block 0 0 0 minecraft:no_such_block", "Unknown block type", fails=True)
    yield "Their errors are recognised."
    for prefix in ("", "execute in minecraft:overworld run "):
        trial.says(f"{prefix}give {_NOBODY} minecraft:stone", "No player was found", fails=True)
        trial.says(f"{prefix}tp {_NOBODY} 0 0 0", "No entity was found", fails=True)
    yield "No plugin runs in place of the game's `give` or `tp`."


def long_texts(trial: Trial) -> Iterator[str]:
    setting = f'data modify {_STORAGE} set value "{{}}"'
    has_plugins = trial.status.rcon.plugins
    filler = "x" * (
        (_LONGEST_ON_PAPER if has_plugins else _LONGEST_OVER_RCON) - len(setting.format(_WORDS).encode())
    )
    try:
        trial.says(setting.format(_WORDS))
        trial.says(f"data get {_STORAGE}", _WORDS)
        yield "Other alphabets pass both ways."
        trial.says(setting.format(_WORDS + filler))
        trial.says(f"data get {_STORAGE}", filler)
        trial.call("command", command="help")  # which takes many packets
        trial.says(f"execute unless entity {_NOBODY}", "Test passed")
        yield "The longest command arrives whole, and a long answer leaves the next one intact."
    finally:
        trial.call("command", command=f"data remove {_STORAGE}")


def time_and_health(trial: Trial) -> Iterator[str]:
    state = trial.call("state", sky=True)
    if "timeOfDay" not in state or not isinstance(state.get("tick"), int):
        raise SurpriseError("`state` could not read the time from the server.")
    yield "The tick and the time of day are read."
    health = trial.call("health")
    if not health["known"]:
        raise (NotTriedError if "has no `tick query`" in health["reason"] else SurpriseError)(
            health["reason"]
        )
    yield "The tick rate is read."


CHECKS = (commands, long_texts, time_and_health)
