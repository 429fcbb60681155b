"""The selftest's report, fit to be shown to strangers."""

import platform
import re
from pathlib import Path

from toolkit._base.errors import ToolkitError
from toolkit._base.printable import printable
from toolkit._settings.model import Settings
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.selftest.trial import Trial

# An error of the game's, a plugin's or our own may hold any of these.
_TELLING = re.compile(
    r"""\w+://\S+                                   # a URL
    |(?:\b[A-Za-z]:[\\/]|\\\\\w|(?<![\w/])~?/[^\s/]+/)[^'"`:,]*?(?=['"`:,]|\.\s|\.?$)  # a path
    |\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?             # IPv4
    |\[?(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\]?(?::\d+)?   # IPv6
    |\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::\d+)?\b    # a host's name
    |\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}  # a UUID
    """,
    re.X | re.I,
)


class Report:
    def __init__(self, path: Path, settings: Settings, trial: Trial) -> None:
        """It is written at once, so that a wrong path stops the selftest before it begins."""
        self._path, self._status = path, trial.status
        links = settings.rcon.password, settings.rcon.host, settings.control.token, settings.control.host
        known = {*links, settings.owner_token, settings.name, *(each["name"] for each in trial.online)}
        self._private = sorted(filter(None, known), key=len, reverse=True)
        self.write([])

    def write(self, findings: list[Finding]) -> None:
        status = self._status
        hello = status.hello or {}
        about = {
            "Toolkit": status.version,
            "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
            "Link": status.link + ", to the simulator" * status.simulated,
            "Server": " ".join(
                str(each) for each in (hello.get("mod"), hello.get("version"), status.rcon.version) if each
            ),
            "Capabilities": ", ".join(status.capabilities or ()),
        }
        lines = [f"{name}: {value or 'unknown'}" for name, value in about.items()]
        lines += ["", *(f"{each.status:<5}{each.check}: {self._cleaned(each.message)}" for each in findings)]
        text = "\n".join(printable(line).replace("```", "'''") for line in lines)
        try:
            self._path.write_text(f"# Minecraft Toolkit selftest\n\n```\n{text}\n```\n", "utf-8")
        except OSError as error:
            raise ToolkitError(
                "bad_request", f"The report {self._path} cannot be written: {error.strerror}."
            ) from None

    def _cleaned(self, text: str) -> str:
        for word in self._private:
            text = re.sub(re.escape(word), "(removed)", text, flags=re.I)
        return _TELLING.sub("(removed)", text)
