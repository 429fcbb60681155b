"""Fetches each chat's context bundle before the game forgets it."""

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.events.contexts import GAME_KEEPS_SECONDS, Contexts
from toolkit._core.game.connection import GameConnection
from toolkit._interfaces.request import Op, Request


async def fetch_contexts(contexts: Contexts, link: GameConnection) -> None:
    while True:
        wanted = await contexts.next_wanted(link.driver.window)
        while not link.connected:
            await link.changed()
        if "context" not in link.capabilities:
            continue
        requests = {context_id: link.submit(Request(Op.CONTEXT, {"id": context_id})) for context_id in wanted}
        with trio.move_on_after(GAME_KEEPS_SECONDS):
            for context_id, request in requests.items():
                try:
                    await request.result()
                except ToolkitError as error:
                    if error.retryable:
                        contexts.want_again(context_id, wanted[context_id])
        contexts.keep({context_id: request.reply or {} for context_id, request in requests.items()})
        if any(request.reply is None for request in requests.values()):
            await trio.sleep(0.1)
