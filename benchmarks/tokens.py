"""What a run costs a model before any work, and what chat costs: `nox -s tokens`.

Tokens are GPT-2's, a public tokenizer. Other models' counts differ.
"""

import itertools
import json
import tempfile
from pathlib import Path

import trio
from mcp_front.clients import over_http
from support.jars import game_files, write_jar
from support.rig import open_daemon, open_linked_game
from tokenizers import Tokenizer

from toolkit._base.prompts import skill_text

CHAT = (
    "anyone got spare iron?",
    "im at the village by the river",
    "lol",
    "@agent how do I make a lantern",
    "meet me at spawn, I found a mineshaft",
    "brb",
)


async def measure(link, count):
    with tempfile.TemporaryDirectory() as folder:
        write_jar(Path(folder, "server/versions/26.2/paper-26.2.jar"), game_files("26.2"))  # for `recipe`
        async with (
            open_linked_game(Path(folder), link) as game,
            open_daemon(game.folder, (game.world, game.server), {"link": link}, transports=["mcp"]) as rig,
            over_http(rig, await rig.token()) as client,
        ):

            async def cost(tool, **arguments):
                return count((await client.call_tool(tool, arguments)).content[0].text)

            await rig.call("save")  # the mod tells where the world's files are
            tools = (await client.list_tools()).tools
            listed = ",".join(tool.model_dump_json(by_alias=True, exclude_none=True) for tool in tools)
            start = {"tools": count(listed), "Skill": count(skill_text())}
            print(f"{link}: {len(tools)} tools in {len(listed.encode()):,} bytes")
            print(f"{link}: before any work {sum(start.values()):,} tokens {start}")

            chats = rig.owner.events("chat")
            for text in itertools.islice(itertools.cycle(CHAT), 300):
                game.world.chat("Wren", text)
            events = [await anext(chats) for _ in range(300)]
            print(f"{link}: 300 chats as events {count(json.dumps(events, separators=(',', ':'))):,} tokens")
            print(f"{link}: 300 chats by history {await cost('mc_history', limit=300):,} tokens")


if __name__ == "__main__":
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
    for name in ("rcon", "mod"):
        trio.run(measure, name, lambda text: len(tokenizer.encode(text).ids))
