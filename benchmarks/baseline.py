"""The baseline: a minimal serial asyncio relay with one request in flight, which is how mc-bridge works.

It has no token, policy or journal.    python baseline.py GAME_PORT      prints its port
"""

import asyncio
import json
import sys


async def main(game_port: int) -> None:
    from_game, to_game = await asyncio.open_connection("127.0.0.1", game_port)
    await from_game.readline()
    one_at_a_time = asyncio.Lock()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            request = json.loads(line)
            async with one_at_a_time:
                to_game.write(request["method"].upper().encode() + b"\n")
                await to_game.drain()
                result = json.loads(await from_game.readline())
            response = {"type": "response", "id": request["id"], "ok": True, "result": result}
            writer.write(json.dumps(response).encode() + b"\n")
            await writer.drain()

    server = await asyncio.start_server(relay, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
