"""The simulator and a daemon in a thread of the test's own process, which is quick and can be steered."""

import contextlib
import functools
import threading

import trio

from support.pages import visit
from support.processes import free_port
from support.rig import open_daemon, open_linked_game
from toolkit import ToolkitError


class Stage:
    def __init__(self, folder):
        self.folder, self.console_port = folder, free_port()
        self._closers, ready = contextlib.ExitStack(), threading.Event()

        async def main():
            async with trio.open_nursery() as self._nursery:
                self._token = trio.lowlevel.current_trio_token()
                ready.set()
                await trio.sleep_forever()

        self._thread = threading.Thread(target=trio.run, args=(main,), daemon=True)
        self._thread.start()
        ready.wait()

    def close(self):
        self._closers.close()
        self.do(self._nursery.cancel_scope.cancel)
        self._thread.join(30)

    def do(self, function, /, *arguments, **options):
        return trio.from_thread.run_sync(
            functools.partial(function, *arguments, **options), trio_token=self._token
        )

    def wait(self, function, /, *arguments, **options):
        return trio.from_thread.run(
            functools.partial(function, *arguments, **options), trio_token=self._token
        )

    def start(self, settings=None):
        """Both, with the assistant `bot`."""
        self.start_game()
        self.start_daemon(settings)
        self.call("agent_add", name="bot")

    def start_game(self, link="mod", **options):
        self.game, self.stop_game = self._enter(open_linked_game(self.folder, link, **options))
        self.world = self.game.world

    def start_daemon(self, settings=None, *transports, wait=True):
        link, server, settings = self.game.link, self.game.server, settings or {}
        told = {"port": server.port} | settings.get(link, {})
        console = {"port": self.console_port} | settings.get("console", {})
        settings = settings | {"link": link, link: told, "console": console}
        opened = open_daemon(
            self.folder, (self.world, server), settings, transports=["console", *transports], wait=wait
        )
        self.rig, self.stop_daemon = self._enter(opened)

    def call(self, operation, /, **params):
        return self.wait(self.rig.call, operation, **params)

    def as_agent(self, name, operation, /, **params):
        """Its result, or the error that it ends in."""
        try:
            return self.wait(self.rig.core.client("test", name).call, operation, **params)
        except ToolkitError as error:
            return error

    def ask(self, *commands):
        return self.as_agent("bot", "commands", commands=list(commands)).details["ask"]

    def ask_for(self, player, command, **changes):
        """The ask that a run for that player raises, if any."""
        chat = self.wait(self.rig.chat, "@agent <b>please</b>", player)
        try:
            self.wait(self.do(self.rig.woken, chat | changes).call, "command", command=command)
        except ToolkitError as error:
            return error.details["ask"]
        return None

    def open(self, view):
        """A page that is signed in."""
        page = self.page
        page.goto(self.call("console_link")["url"])
        visit(page, view)
        page.mouse.move(0, 0)
        return page

    def _enter(self, opened):
        stop, stopped = trio.Event(), trio.Event()

        async def hold(task_status):
            async with opened as value:
                task_status.started(value)
                await stop.wait()
            stopped.set()

        def close():
            self.do(stop.set)
            self.wait(stopped.wait)

        value = self.wait(self._nursery.start, hold)
        self._closers.callback(close)
        return value, close
