"""What came of a call, in the owner's words. A call can return and still have failed."""

from typing import NamedTuple

from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.values import Json, Record

_MAX_QUOTED = 120
_UNCONFIRMED = "The game does not say whether this worked."


class Fault(Record, frozen=True):
    """A command of a batch that failed, is unknown or was not run."""

    number: int  # the first command is 1
    status: str
    command: str
    reason: str


class Verdict(NamedTuple):
    outcome: str
    message: str | None = None
    faults: tuple[Fault, ...] = ()

    @property
    def has_run(self) -> bool:
        """With no failure that the game has told of."""
        return self.outcome in ("ok", "unconfirmed")


class AuditEntry(Record, frozen=True):
    id: int
    at: int
    agent: str
    transport: str
    operation: str
    effect: str
    params: Json
    outcome: str
    message: str | None
    steps: list[str]
    step_count: int
    faults: list[Fault]
    fault_count: int
    player: str | None = None  # whose request the call proved that it served


def verdict_on(result: object, error: ToolkitError | None) -> Verdict:
    fields = error.details if error else result if isinstance(result, dict) else {}
    faults = _faults(fields)
    words = [_of_batch(fields), _of_edit(fields)]
    if first := next((fault for fault in faults if fault.status == "failed"), None):
        words.append(f"Command {first.number:,}, {clipped(first.command, _MAX_QUOTED)}: {first.reason}")
    if error:
        outcome, more = error.code, error.message
    elif fields.get("delivered") is False:
        outcome, more = "undelivered", str(fields.get("error"))
    elif fields.get("failed") is True:
        outcome, more = "failed", _output(fields)
    elif "edit" in fields and fields.get("error"):
        outcome, more = "failed", str(fields["error"])
    elif fields.get("found") is False and (why := fields.get("error") or fields.get("note")):
        outcome, more = "not_found", str(why)
    elif any(isinstance(each, dict) and each.get("unconfirmed") for each in (fields, *_results(fields))):
        outcome, more = "unconfirmed", str(fields.get("note") or _UNCONFIRMED)
    else:
        outcome, more = "ok", ""
    return Verdict(outcome, " ".join(filter(None, [*words, more])) or None, faults)


def _of_batch(fields: Json) -> str:
    match fields.get("counts"):
        case {"run": int(run), "failed": int(failed), "unknown": int(unknown), "notRun": int(not_run)}:
            others = {"failed": failed, "unknown": unknown, "not run": not_run}
            listed = [f"{count:,} {name}" for name, count in others.items() if count]
            return ", ".join([f"{run - failed:,} ran", *listed]) + "."
    return ""


def _of_edit(fields: Json) -> str:
    match fields:
        case {"restored": int(restored), "kept": int(kept)}:
            return f"Blocks put back: {restored:,}. Kept, because they have changed since: {kept:,}."
        case {"edit": int(edit), "blocksSet": int(done), "blocksPlanned": int(planned)}:
            return f"Edit {edit} was cut short after at least {done:,} of {planned:,} blocks."
        case {"edit": int(edit), "changed": int(changed)}:
            skipped = fields.get("skipped") or fields.get("kept")
            return f"Blocks changed by edit {edit}: {changed:,}." + f" Left out: {skipped}." * bool(skipped)
    return ""


def _results(fields: Json) -> list[object]:
    return results if isinstance(results := fields.get("results"), list) else []


def _faults(fields: Json) -> tuple[Fault, ...]:
    return tuple(
        Fault(number, "failed" if each.get("failed") else each["status"], str(each["command"]), _output(each))
        for number, each in enumerate(_results(fields), start=1)
        if isinstance(each, dict) and "command" in each
        if each.get("failed") or each.get("status") in ("unknown", "not_run")
    )


def _output(fields: Json) -> str:
    output = fields.get("output")
    return " ".join(map(str, output)) if isinstance(output, list) else ""
