"""`nox` lints and tests. The other sessions check the Toolkit against real peers, faults and a baseline."""

import os
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["lint", "tests"]

PROJECT = nox.project.load_toml("pyproject.toml")


def install(session: nox.Session, *groups: str, package: str = ".") -> None:
    """The package as users get it, not the checkout."""
    again = ["--reinstall-package", "minecraft-toolkit"] * (
        session.venv_backend == "uv"
    )  # uv caches its build
    session.install(package, *again, *nox.project.dependency_groups(PROJECT, *groups))


def peer_environment(session: nox.Session, name: str, *requirements: str) -> Path:
    """An environment of its own, for a peer whose requirements clash with ours."""
    folder = Path(session.create_tmp(), name).absolute()
    session.install("uv")
    session.run("uv", "venv", "--quiet", "--clear", "--python", "python", folder, external=True)
    session.run("uv", "pip", "install", "--quiet", "--python", folder, *requirements, external=True)
    return folder


def npm_folder(session: nox.Session, *packages: str, scripts: bool = False) -> Path:
    """A temporary folder whose node_modules holds these."""
    folder = Path(session.create_tmp(), "npm").absolute()
    options = ["--silent", "--no-audit", "--no-fund", "--no-package-lock"] + ["--ignore-scripts"] * (
        not scripts
    )
    session.run("npm", "install", "--prefix", folder, *options, *packages, external=True)
    return folder


@nox.session
def lint(session: nox.Session) -> None:
    install(session, "lint", "test")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")
    settings = Path("pyproject.toml").absolute()
    with session.chdir(session.create_tmp()):  # so that it finds the package as the wheel lays it out
        for platform in ("linux", "win32", "darwin"):
            session.run("mypy", "--config-file", settings, "--platform", platform, "-p", "toolkit")


@nox.session
def javascript(session: nox.Session) -> None:
    """The linter and the type checker on the console's page. It needs npm, and Node 22 or later, on PATH."""
    npx = ("npx", "--prefix", npm_folder(session, "oxlint@1.100.0", "typescript@7.1.2"), "--no", "--")
    console = "transports/console"
    session.run(*npx, "oxlint", "--config", f"{console}/oxlint.json", f"{console}/page", external=True)
    session.run(*npx, "tsc", "--project", console, external=True)


@nox.session
def tests(session: nox.Session) -> None:
    install(session, "test")
    session.run("pytest", "-q", *(session.posargs or ["-n", "auto"]))


@nox.session
def hermes(session: nox.Session) -> None:
    """The whole loop against the real Hermes gateway."""
    install(session, "test")
    session.install("./examples/signal-relay")
    venv = peer_environment(session, "hermes", "hermes-agent[mcp]==0.19.0", "aiohttp")
    session.run("pytest", "-q", "tests/peers/hermes", *session.posargs, env={"HERMES_VENV": str(venv)})


@nox.session
def harnesses(session: nox.Session) -> None:
    """Chat wakes the real Claude Code, the real Codex and the local agent. It needs npm on PATH."""
    install(session, "test")
    folder = npm_folder(session, "@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3", scripts=True)
    local = peer_environment(
        session, "local", "--reinstall-package=toolkit-local-agent", "./examples/local-agent"
    )
    programs = (folder / "node_modules" / ".bin", local / Path(session.bin).name)
    env = {"HARNESS_PATH": os.pathsep.join(map(str, programs))}
    session.run("pytest", "-q", "tests/peers/harnesses", *session.posargs, env=env)


@nox.session
def recipes(session: nox.Session) -> None:
    """Crafting against minecraft-data. It needs npm on PATH."""
    install(session, "test")
    folder = npm_folder(session, "minecraft-data@3.117.0")
    session.run("pytest", "-q", "tests/peers/recipes", *session.posargs, env={"MINECRAFT_DATA": str(folder)})


@nox.session
def mcp_clients(session: nox.Session) -> None:
    """The 1.26 client, which Hermes uses. The plain tests use 2.x."""
    install(session, "test")
    python = peer_environment(session, "mcp1", "mcp==1.26.*") / Path(session.bin).name / "python"
    session.run("pytest", "-q", "tests/peers/mcp_clients", *session.posargs, env={"MCP1_PYTHON": str(python)})


@nox.session
def conformance(session: nox.Session) -> None:
    """The official MCP conformance suites. They need npm, and Node 22 or later, on PATH."""
    install(session, "test")
    suite = "npm:@modelcontextprotocol/conformance"
    folder = npm_folder(
        session, f"conformance-2025@{suite}@0.1.16", f"conformance-2026@{suite}@0.2.0-alpha.12"
    )
    session.run(
        "pytest", "-q", "tests/peers/conformance", *session.posargs, env={"MCP_CONFORMANCE": str(folder)}
    )


@nox.session
def browser(session: nox.Session) -> None:
    """The console in headless Chromium, which must be on PATH with valkey-server."""
    install(session, "test", package=".[fleet]")
    session.install("playwright")
    session.run("pytest", "-q", "tests/peers/browser", *session.posargs)


@nox.session
def fleet(session: nox.Session) -> None:
    """Daemons and workers on a real valkey-server, which must be on PATH."""
    install(session, "test", package=".[fleet]")
    session.run("pytest", "-q", "tests/peers/fleet", *session.posargs)


@nox.session
def packaging(session: nox.Session) -> None:
    """The wheel, the examples, the scaffold and the docs' code, outside the checkout."""
    install(session, "test")
    session.install("uv")
    session.run("pytest", "-q", "tests/peers/packaging", *session.posargs)


@nox.session(python=False)
def hosting(session: nox.Session) -> None:
    """The Compose examples and the GitHub workflow. It needs docker-compose and actionlint on PATH."""
    for file in ("compose.yaml", "compose.fleet.yaml"):
        session.run("docker-compose", "-f", file, "config", "--quiet", env={"EULA": "TRUE", "FLEET_KEY": "k"})
    session.run("actionlint", ".github/workflows/tests.yml")


@nox.session
def chaos(session: nox.Session) -> None:
    """Seeded faults and a greedy agent, against real processes. CI runs `-- --short`."""
    install(session, "measure")
    session.run("python", "-m", "chaos", *session.posargs, env={"PYTHONPATH": "tests", "PYTHONSAFEPATH": "1"})


@nox.session
def bench(session: nox.Session) -> None:
    """Speed and memory beside a baseline. Name measures after `--` to run only those."""
    install(session, "measure", package=".[fleet]")
    session.run("python", "-m", "compileall", "-qq", "-j0", session.virtualenv.location, success_codes=[0, 1])
    session.run("python", "benchmarks/run.py", *session.posargs)


@nox.session
def tokens(session: nox.Session) -> None:
    """What the tool list, the Skill and chat cost a model. It downloads a tokenizer."""
    install(session, "test")
    session.install("tokenizers<1")
    session.run("python", "benchmarks/tokens.py", env={"PYTHONPATH": "tests", "PYTHONSAFEPATH": "1"})
