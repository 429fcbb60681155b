"""Headless Chromium on the console of a real daemon. It needs `playwright`, and Chromium on PATH."""

import contextlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import trio
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect, sync_playwright
from support.processes import free_port
from support.receiver import Receiver
from support.stage import Stage

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=15_000)


class Server:
    """The simulator and a daemon, with the assistant `bot`."""

    def __init__(self, machine, receiver):
        self.machine, self.receiver = machine, receiver
        self.console_port, self.mcp_port = free_port(), free_port()
        self.game = machine.start_game()
        self.start_daemon()
        self.token = self.call("agent_add", name="bot")["token"]

    def start_daemon(self):
        ports = ("--console-port", self.console_port, "--mcp-port", self.mcp_port)
        self.daemon = self.machine.start_daemon(
            "--transport", "mcp,console,forwarder", *ports, env=self.receiver.environment()
        )

    def call(self, operation, /, **params):
        with self.machine.connect() as owner:
            return owner.call(operation, **params)

    def ask(self, command):
        """The details of the ask that the agent's command raises."""
        refusal = self.command(command)
        assert refusal["code"] == "approval_required", refusal
        return refusal["details"]

    def command(self, command):
        """As the agent, through the MCP SDK's client."""

        async def call():
            headers = {"Authorization": f"Bearer {self.token}"}
            async with (
                httpx2.AsyncClient(headers=headers, trust_env=False) as http,
                Client(
                    streamable_http_client(f"http://127.0.0.1:{self.mcp_port}/mcp", http_client=http)
                ) as mcp,
            ):
                return await mcp.call_tool("mc_command", {"command": command})

        with ThreadPoolExecutor() as threads:  # Playwright's own event loop has this one
            return json.loads(threads.submit(trio.run, call).result().content[0].text)


@pytest.fixture
def server(machine):
    with Receiver() as receiver:
        yield Server(machine, receiver)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextlib.contextmanager
def watched_page(browser, port):
    """It fails the test on any error, CSP violations among them. `may_log` lists those that a test causes."""
    errors = []
    with browser.new_context(base_url=f"http://127.0.0.1:{port}") as context:
        context.on("console", lambda note: note.type == "error" and errors.append(note.text))
        context.on("weberror", lambda raised: errors.append(str(raised.error)))
        page = context.new_page()
        page.may_log = []
        yield page
    assert [error for error in errors if not any(known in error for known in page.may_log)] == []


@pytest.fixture
def stranger(server, browser):
    """A page that has not signed in."""
    with watched_page(browser, server.console_port) as page:
        yield page


@pytest.fixture
def stage(tmp_path, browser):
    with (
        contextlib.closing(Stage(tmp_path)) as stage,
        watched_page(browser, stage.console_port) as stage.page,
    ):
        stage.page.may_log += ["net::ERR_", "401"]
        yield stage


@pytest.fixture
def page(server, stranger):
    stranger.goto(server.call("console_link")["url"])
    expect(stranger.get_by_role("heading", name="Overview")).to_be_visible()
    return stranger
