"""Every setting, with its default. docs/reference/settings.md describes them."""

import itertools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from attrs import Attribute, Factory, field, fields, frozen
from attrs.validators import and_, ge, gt, le, optional

from toolkit._base.effect import Effect
from toolkit._base.prompts import check_prompt
from toolkit._settings.home import DEFAULT_HOST, DEFAULT_PORT, port_folder
from toolkit._settings.phrases import Phrases
from toolkit._settings.schedule import Schedule

Vantage = Literal["server", "client"]
Category = Literal[
    "hello", "chat", "game", "mark", "sample", "error", "approval", "plugin", "schedule", "other", "*"
]
CATEGORIES: frozenset[str] = frozenset(get_args(Category)) - {"*"}
BUILT_IN_LINKS = ("mod", "rcon", "control", "sim", "files")
BUDGET_FLAG = "--max-budget-usd"  # Claude Code's

_USUAL_EVENTS: tuple[Category, ...] = ("chat", "game", "mark", "error")

_port: Any = and_(ge(0), le(65535))


def _stripped(text: str) -> str:
    return text.strip()


def _lowered(text: str) -> str:
    return text.strip().lower()


def _compiles(_: object, attribute: "Attribute[Any]", pattern: str | None) -> None:
    try:
        re.compile(pattern or "")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{attribute.name} is not a regular expression ({error})") from None


def _is_command(_: object, attribute: "Attribute[Any]", name: str | None) -> None:
    if name is not None and not re.fullmatch(r"/?[\w:.-]{1,32}", name.strip()):
        raise ValueError(f'{attribute.name} must be one word, such as "ai"')


def _may_be_passed_on(_: object, attribute: "Attribute[Any]", names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[\w().-]+", name):  # it may hold a value, so it is not quoted
            raise ValueError(
                f"{attribute.name} lists only names, whose values come from the daemon's variables"
            )
        if re.search("^MC_AGENT_|RCON", name, re.IGNORECASE):
            raise ValueError(f"{attribute.name} lists {name}, but a run gets none of the owner's access")


def _are_of_commands(_: object, attribute: "Attribute[Any]", effects: dict[str, Effect]) -> None:
    if Effect.STORE in effects.values():
        raise ValueError(f"{attribute.name} takes read, speak, write or destructive, and not store")


def _without_slash(url: str | None) -> str | None:
    return url and url.strip().rstrip("/").lower()


def _is_tls_origin(_: object, attribute: "Attribute[Any]", url: str | None) -> None:
    if url is not None and not re.fullmatch(r"https://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?", url):
        raise ValueError(f'{attribute.name} must be https and have no path, such as "https://mc.example.org"')


def _are_groups(_: object, attribute: "Attribute[Any]", groups: dict[str, tuple[str, ...]]) -> None:
    for name, members in groups.items():
        if not re.fullmatch(r"[\w-]{1,32}", name) or name.lower() in ("ops", "everyone"):
            raise ValueError(
                f"{attribute.name} has {name[:40]!r}. Name a group with one word, but not ops or everyone"
            )
        for member in members:
            if not re.fullmatch(r"[^,]{1,17}|[0-9a-fA-F-]{36}", member.strip()):
                raise ValueError(
                    f"{attribute.name}.{name} has {member[:40]!r}, which is not one name or UUID"
                )


@frozen
class Api:
    host: str = field(default=DEFAULT_HOST, converter=_stripped)
    port: int = field(default=DEFAULT_PORT, validator=_port)
    no_auth: bool = False


@frozen
class Mcp:
    host: str = field(default=DEFAULT_HOST, converter=_stripped)
    port: int = field(default=8770, validator=_port)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    agent: str | None = None


@frozen
class Console:
    host: str = field(default=DEFAULT_HOST, converter=_stripped)
    port: int = field(default=8771, validator=_port)
    public_url: str | None = field(default=None, converter=_without_slash, validator=_is_tls_origin)


@frozen
class Ws:
    host: str = field(default=DEFAULT_HOST, converter=_stripped)
    port: int = field(default=8772, validator=_port)


@frozen
class Network:
    expose_unencrypted_beyond_loopback: bool = False
    allowed_hosts: tuple[str, ...] = ()


@frozen
class Mod:
    host: str = field(default=DEFAULT_HOST, converter=_stripped)
    port: int | None = field(default=None, validator=optional(_port))
    port_file: Path | None = None


@frozen
class Rcon:
    host: str | None = None
    port: int | None = field(default=None, validator=optional(_port))
    password: str | None = field(default=None, repr=False)
    log_file: Path | None = None
    log_encoding: str | None = None
    log_header: str | None = field(default=None, validator=_compiles)
    chat_pattern: str | None = field(default=None, validator=_compiles)
    private_command: str | None = field(default=None, validator=_is_command)
    password_file: Path | None = None


@frozen
class Control:
    host: str | None = None
    port: int | None = field(default=None, validator=optional(_port))
    fingerprint: str | None = None
    ca_file: Path | None = None
    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None


@frozen
class Retention:
    event_days: float = field(default=7, validator=gt(0))
    event_megabytes: float = field(default=512, validator=gt(0))
    context_hours: float = field(default=24, validator=gt(0))
    audit_days: float = field(default=90, validator=gt(0))
    audit_megabytes: float = field(default=100, validator=gt(0))
    edit_days: float = field(default=30, validator=gt(0))
    edit_megabytes: float = field(default=256, validator=gt(0))


@frozen
class Past:
    enabled: bool = True
    players: bool = True  # where they were, what they mined, and what they carried
    days: float = field(default=30, validator=gt(0))
    megabytes: float = field(default=1000, validator=ge(1))


@frozen
class Policy:
    commands: dict[str, Effect] = field(factory=dict, validator=_are_of_commands)
    disabled_operations: tuple[str, ...] = ()
    disabled_plugins: tuple[str, ...] = ()
    ignored_claims: tuple[str, ...] = ()
    ask_hours: float = field(default=24, validator=gt(0))
    blocks_per_call: int = field(default=65_536, validator=ge(0))
    blocks_per_hour: int = field(default=262_144, validator=ge(0))
    ticket_minutes: float = field(default=15, validator=and_(gt(0), le(1440)))
    trust_names_that_can_be_faked: bool = False
    approvers_answer_destructive: bool = False


@frozen(kw_only=True)
class Filter:
    """Which events a receiver gets. The daemon applies it as each event is journalled."""

    events: tuple[Category, ...] = _USUAL_EVENTS
    types: tuple[str, ...] = ()
    pattern: str | None = field(default=None, validator=_compiles)
    senders: tuple[str, ...] = ()
    sender_rate: int | None = field(default=None, validator=optional(ge(1)))
    echoes: bool = False
    max_age: float = field(default=1800, validator=gt(0))
    follow_up: float = field(default=0, validator=and_(ge(0), le(3600)))
    conversation: int = field(default=0, validator=and_(ge(0), le(50)))
    private: bool | None = None
    agent: str | None = None  # whom its run tokens or tickets are for
    wake_after_yes: bool = False

    @property
    def hears_private(self) -> bool:
        """One that takes all chat may be a relay to a public place."""
        return bool(self.pattern) if self.private is None else self.private


@frozen(kw_only=True)
class Receiver(Filter):
    url: str | None = field(default=None, repr=False)
    secret: str | None = field(default=None, repr=False)
    secret_env: str | None = None
    secret_file: Path | None = None
    raw_text: bool = False
    max_attempts: int | None = field(default=None, validator=optional(ge(1)))
    backoff: float = field(default=1, validator=ge(0))
    max_backoff: float = field(default=30, validator=ge(0))
    command: tuple[str, ...] = field(default=(), repr=False)  # in place of `url`
    prompt: str | None = None
    env: tuple[str, ...] = field(default=(), validator=_may_be_passed_on)
    set_env: dict[str, str] = field(factory=dict, repr=False, validator=_may_be_passed_on)
    parallel_runs: int = field(default=4, validator=and_(ge(1), le(64)))
    daily_runs: int = field(default=40, validator=ge(1))
    daily_runs_per_player: int = field(
        default=Factory(lambda it: max(3, it.daily_runs // 4), True), validator=ge(1)
    )
    timeout: float = field(default=Factory(lambda it: 300 if it.command else 10, True), validator=gt(0))

    def __attrs_post_init__(self) -> None:
        if self.wake_after_yes and not self.agent:
            raise ValueError('wake_after_yes needs the agent that it wakes, such as agent = "helper"')
        if not self.command:
            if self.prompt is not None or self.env or self.set_env:
                raise ValueError("prompt, env and set_env need a command")
            return
        if self.url or self.secret or self.secret_env or self.secret_file:
            raise ValueError("a receiver has either a command, or a url and a secret")
        if not self.agent:
            raise ValueError('a command needs the agent that it acts as, such as agent = "helper"')
        if any(character < " " for character in self.command[0]) or "\0" in "".join(self.command):
            raise ValueError("command holds a control character. Put a Windows path in single quotes")
        check_prompt(self.prompt or "")
        if self.events is _USUAL_EVENTS:  # or each join and each death would cost a run
            object.__setattr__(self, "events", ("chat",))
        if self.private is None:
            object.__setattr__(self, "private", True)

    @property
    def dollars_a_run(self) -> float | None:
        amounts = (amount for flag, amount in itertools.pairwise(self.command) if flag == BUDGET_FLAG)
        return next((float(amount) for amount in amounts if re.fullmatch(r"\d+(\.\d+)?", amount)), None)

    @property
    def ceiling(self) -> str:
        """What it can cost, in words."""
        if not self.command:
            return "Its runs are not the Toolkit's to count, so limit their cost where they run."
        runs, share, dollars = self.daily_runs, self.daily_runs_per_player, self.dollars_a_run
        cost = (
            f"That is at most about {runs * dollars:g} dollars a day."
            if dollars
            else "What one run costs is not limited."
        )
        return f"Chat can start {runs} runs a day, and one player {min(share, runs)} of them. {cost}"

    @property
    def filter(self) -> Filter:
        """Without its address and secret."""
        return Filter(**{each.name: getattr(self, each.name) for each in fields(Filter)})


@frozen
class Config:
    """What toolkit.toml may hold. Its attributes are the keys and tables of that file."""

    version: int = 1
    name: str | None = None
    link: str = field(default="mod", converter=_lowered)  # unless `transport` names one
    transport: tuple[str, ...] | None = None
    server_dir: Path | None = None
    world: Path | None = None  # the folder that holds level.dat
    refresh_world: bool = True
    schematics: Path = Path("schematics")
    vantage: Vantage = "server"
    reconnect_delay: float = field(default=2, validator=ge(0))
    api: Api = Api()
    mcp: Mcp = Mcp()
    console: Console = Console()
    ws: Ws = Ws()
    network: Network = Network()
    mod: Mod = Mod()
    rcon: Rcon = Rcon()
    control: Control = Control()
    retention: Retention = Retention()
    past: Past = Past()
    phrases: Phrases = field(factory=Phrases)
    policy: Policy = Policy()
    receivers: dict[str, Receiver] = field(factory=dict)
    plugins: dict[str, dict[str, Any]] = field(factory=dict, repr=False)
    transports: dict[str, dict[str, Any]] = field(factory=dict, repr=False)
    tools: dict[str, dict[str, Any]] = field(factory=dict)
    schedules: dict[str, Schedule] = field(factory=dict)
    groups: dict[str, tuple[str, ...]] = field(factory=dict, validator=_are_groups)

    def receivers_of(self, agent: str) -> dict[str, Receiver]:
        named = agent.strip().lower()
        return {name: to for name, to in self.receivers.items() if (to.agent or "").strip().lower() == named}


@frozen(kw_only=True)
class Settings(Config):
    home: Path
    file: Path | None = None
    owner_token: str | None = field(default=None, repr=False)
    server_on_file: str | None = None  # the one that the file names, whatever overrides it
    state_name: str | None = None  # given by `--state`, or else chosen as the core opens
    # Reads the file again, with whatever overrode it. Without it, a daemon follows no file.
    reread: Callable[[], "Settings"] | None = field(default=None, repr=False, eq=False)

    @property
    def state(self) -> Path:
        """Right for an open core. Elsewhere, ask `choose_state`."""
        usual = port_folder(self.home, self.api.port)
        return usual.with_name(self.state_name or usual.name)

    @property
    def source(self) -> str:
        return str(self.file or "settings")

    @property
    def folder(self) -> Path:
        """Where relative paths in the settings start."""
        return self.file.parent if self.file else Path.cwd()
