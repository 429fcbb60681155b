"""Write reference/operations.md from the registry: `python docs/generate_operations.py`."""

import json
from pathlib import Path

from toolkit._core.plugins.registry import Operation, Registry
from toolkit._settings.model import Settings
from toolkit.cli.trial import type_name

PAGE = Path(__file__).parent / "reference" / "operations.md"
HEAD = """\
# Operations

<!-- Generated from the registry by `python docs/generate_operations.py`. Do not edit. -->

`toolkit call NAME --help` explains one operation and each of its parameters, a plugin's too. Over MCP an
operation is the tool `mc_NAME`; those marked † are not tools. An effect is the most that a call can do, and
"varies" means that it is judged by the arguments. "Needs" names capabilities of the game link. Parameters
in **bold** are required.
"""


def render() -> str:
    plugins = [plugin for plugin in Registry(Settings(home=Path())).plugins if plugin.builtin]
    if broken := {plugin.name: plugin.error for plugin in plugins if plugin.error}:
        raise SystemExit(f"These did not load: {broken}")
    operations = sorted(
        (each for plugin in plugins for each in plugin.operations), key=lambda each: each.name
    )
    lines = [HEAD]
    for title, owner_only in (("For agents", False), ("For the owner alone, and never over MCP", True)):
        lines += [
            f"## {title}\n",
            "| Operation | Effect | Needs | Parameters | What it does |",
            "|---" * 5 + "|",
        ]
        lines += [row(each) for each in operations if each.declared.owner_only == owner_only] + [""]
    return "\n".join(lines)


def row(operation: Operation) -> str:
    declared, schema = operation.declared, operation.signature.schema
    name = f"`{operation.name}`"
    if not declared.owner_only and operation.tool_name != f"mc_{operation.name}":
        name += f" (as `{operation.tool_name}`)" if operation.tool_name else " †"
    parameters = []
    for key, described in schema["properties"].items():
        default = f" = {json.dumps(described['default'])}" if described.get("default") else ""
        shown = f"**{key}**" if key in schema.get("required", ()) else key
        parameters.append(f"{shown}: {type_name(described)}{default}")
    cells = (
        name,
        "varies" if operation.signature.commands or declared.assess else str(declared.effect),
        ", ".join(declared.requires),
        "; ".join(parameters),
        " ".join(operation.description.partition("\n\n")[0].split()),
    )
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8", newline="\n")
