import json
import socket

import pytest
import trio
import trio.testing

from toolkit._minecraft.snbt import uuid_to_ints
from toolkit.sim import ModServer, World


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value[:1]] if isinstance(value, list) else type(value)


async def test_frames_have_the_recorded_shapes(dial, recordings):
    world = World()
    world.add_player(
        "PlayerA", (0.5, 100, 0.5), uuid="00000000-0000-4000-8000-00000000000a", game_mode="creative"
    )
    world.add_player("PlayerB", (4.5, 100, 0.5), pitch=-90, uuid="00000000-0000-4000-8000-00000000000b")
    world.set_block(0, 101, 4, "dispenser")
    wire = await dial.line(ModServer(world, version="0.6.0"))
    await wire.ask("CMD execute as PlayerA run say hello")
    chat = await wire.event()
    # The fourth recording looks at a block that is not built here.
    for record in recordings[:3] + recordings[4:12]:
        request = record["request"]
        if request and request.startswith("CONTEXT_GET"):
            request = f"CONTEXT_GET {chat['context_id']}"
        assert shape(await wire.ask(request) if request else chat) == shape(record["reply"]), request
    assert (await wire.ask("PLAYER playera"))["view"] == recordings[2]["reply"]["view"]
    assert wire.hello["capabilities"] == recordings[0]["reply"]["capabilities"]


async def test_it_says_what_it_is_and_where(dial, world, tmp_path):
    server = ModServer(world, server_dir=tmp_path, crlf=True)
    wire = await dial.line(server)
    assert wire.hello["simulator"] is True
    assert wire.raw.endswith(b"\r\n")
    assert (tmp_path / "mc-agent-server" / "port.txt").read_text() == str(server.port)


async def test_lines_end_as_in_java(dial, world):
    wire = await dial.line(ModServer(world))
    await wire.send("\n \t\r\nECHO a\rb\necho c\u0085d\u2028\nCMD\nENTITIES 1e-5\n")
    replies = [await wire.reply() for _ in range(5)]
    texts = [reply.get("detail") or reply.get("message") for reply in replies[:4]]
    assert texts == ["a", "unknown command: b", "c\u0085d\u2028", "unknown command: CMD"]
    assert b'"radius":1.0E-5' in wire.raw


async def test_a_cut_off_command_runs_and_its_reply_is_lost(dial, world):
    server = ModServer(world)
    watcher, wire = await dial.line(server), await dial.line(server)
    server.stall()
    await wire.send("CMD weather rain")
    await wire.stream.send_eof()
    with pytest.raises(EOFError):
        await wire.frame()
    server.resume()
    assert (await watcher.event())["text"] == "Set the weather to rain"


async def test_replies_overtake(dial, world):
    server = ModServer(world, tick_seconds=None)
    wire = await dial.line(server)
    server.stall()
    assert (await wire.ask("WAIT 2\nSTATE\nENTITIES far"))["message"].startswith("bad command")
    server.resume()
    assert (await wire.reply())["type"] == "state"
    world.advance()
    assert (await wire.ask("STATE"))["type"] == "state"
    world.advance()
    assert (await wire.reply())["detail"] == "ticks=0"


async def test_a_batch_waits_for_the_tick(dial, world):
    wire = await dial.line(ModServer(world, tick_seconds=None, batch_per_tick=True))
    assert (await wire.ask("CMD seed\nPING"))["type"] == "pong"
    await trio.testing.wait_all_tasks_blocked()
    assert world.commands == []
    world.advance()
    assert (await wire.reply())["detail"] == "seed"


async def test_mirrored_events_come_before_after_and_around_the_ack(dial, world):
    wire, places = await dial.line(ModServer(world)), set()
    for _ in range(60):
        await wire.send("CMD tick query\n")
        places.add([(await wire.frame())["type"] for _ in range(4)].index("cmd_ack"))
    assert {0, 3} < places


async def test_a_connection_that_stops_reading_freezes_the_game(dial, world):
    server = ModServer(world, tick_seconds=None)
    deaf, other = await dial.line(server), await dial.line(server)
    deaf.stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    await deaf.send(f"PLAYER {'x' * 2_000_000}\n")
    await deaf.fill()
    assert (await other.ask("CMD weather rain\nPING"))["type"] == "pong"
    await trio.testing.wait_all_tasks_blocked()
    assert world.weather == "clear"
    await deaf.stream.aclose()
    assert (await other.reply())["type"] == "cmd_ack"


async def test_contexts_are_evicted_and_expire_once(dial, world, mock_clock):
    wire = await dial.line(ModServer(world, tick_seconds=None, context_cache_size=2))
    for text in "abc":
        world.chat("Wren", text)
    a, b, c = [(await wire.event())["context_id"] for _ in range(3)]

    async def statuses(*ids):
        return [(await wire.ask(f"CONTEXT {each}"))["status"] for each in ids]

    assert await statuses(a, b, b) == ["not_found", "ok", "ok"]
    mock_clock.jump(301)
    assert await statuses(b, b) == ["expired", "not_found"]
    world.chat("Wren", "this purges the rest")
    assert await statuses(c) == ["not_found"]


async def test_chat_may_come_from_another_thread(dial, world):
    wire = await dial.line(ModServer(world, tick_seconds=None))
    await trio.to_thread.run_sync(world.chat, "Wren", "hello")
    assert (await wire.event())["context"]["timing"] == "receipt"


async def test_the_view_ray_stops_at_the_nearest_thing(dial, world):
    wire = await dial.line(ModServer(world))

    async def target():
        return (await wire.ask("PLAYER Wren"))["view"]["target"]

    assert (await target())["type"] == "miss"
    world.set_block(8, 71, 6, "barrel")
    assert (await target())["block"]["face"] == "north"
    zombie = world.summon("zombie", (8.5, 70, 4.5))
    assert (await target())["entity"]["uuid"] == zombie.uuid
    world.player("Wren").pitch = 90
    assert (await target())["block"]["face"] == "up"


async def test_entities_are_measured_from_the_first_player(dial, world):
    world.add_player("Moss", (100, 70, 100))
    world.summon("cow", (101, 70, 100))
    wire = await dial.line(ModServer(world))
    assert [len((await wire.ask(f"ENTITIES {r}"))["entities"]) for r in ("5f", "NaN", "-1")] == [1, 3, 3]
    world.remove_player("Wren")
    assert len((await wire.ask("ENTITIES 5"))["entities"]) == 2


async def test_mod_0_5_has_no_player_and_no_chat(dial, world):
    wire = await dial.line(ModServer(world, version="0.5.0"))
    world.chat("Wren", "unheard")
    assert (await wire.ask("PLAYER Wren"))["message"] == "unknown command: PLAYER Wren"
    await wire.ask("MARK first")
    assert (await wire.event())["type"] == "mark"


async def test_serving_again_is_a_restart(dial, world):
    server = ModServer(world)
    for _ in range(2):
        async with trio.open_nursery() as nursery:
            await nursery.start(server.serve)
            wire = await dial.line(server)
            world.chat("Wren", "hello")
            assert (await wire.event())["seq"] == 1
            server.drop_connections()
            with pytest.raises(EOFError):
                await wire.frame()
            nursery.cancel_scope.cancel()


async def test_snapshots_and_their_quirks(dial, world, tmp_path):
    world.summon("minecart", (3.5, 70, 9.5), '{Passengers:[{id:"pig"}]}')
    wire = await dial.line(ModServer(world, server_dir=tmp_path, tick_seconds=None))
    assert (await wire.ask("SNAPSHOT 2031"))["id"] == "snap-0"
    assert (await wire.ask("SNAPSHOT old mill"))["message"] == "no such dimension: mill"
    for name in ("../x", "con.txt", "x.", "x" * 65):
        assert (await wire.ask(f"SNAPSHOT 0 {name}"))["message"].startswith("snapshot name rejected")
    assert [(await wire.ask("SNAPSHOT 0 2031"))["replaced"] for _ in range(2)] == [False, True]
    root = tmp_path / "mc-agent-server" / "snapshots"
    cart, pig = map(json.loads, (root / "2031" / "entities.jsonl").read_bytes().splitlines())
    assert ("vehicle" in cart, pig["vehicle"], pig["restorable"]) == (False, cart["uuid"], False)
    assert cart["nbt"].startswith('{"Motion":[')
    (root / "2031" / "meta.json").write_text("{")
    assert (await wire.ask("SNAPSHOTS"))["snapshots"][0] == {"id": "2031", "metaError": "unreadable"}


async def test_the_recorded_order_hash(dial, world, tmp_path, recordings):
    (summary,) = [record["reply"] for record in recordings if "order_hash" in record["reply"]]
    for uuid in summary["seat_tick_order"] + summary["tick_order"]:
        world.summon("minecart", nbt={"UUID": uuid_to_ints(uuid)})
    wire = await dial.line(ModServer(world, server_dir=tmp_path))
    assert (await wire.ask("SNAPSHOT"))["orderHash"] == summary["order_hash"]


async def test_an_old_mod_lets_a_name_leave_the_snapshot_folder(dial, world, tmp_path):
    wire = await dial.line(ModServer(world, version="0.6.0", server_dir=tmp_path / "server"))
    await wire.ask("SNAPSHOT 0 ../x")
    assert (tmp_path / "server" / "mc-agent-server" / "x" / "meta.json").exists()
    assert (await wire.ask("SNAPSHOT 0 ../../../x"))["type"] == "error"
    assert not (tmp_path / "x").exists()


async def test_mod_0_9_refuses_any_radius(dial, world, tmp_path):
    world.summon("cow")
    wire = await dial.line(ModServer(world, version="0.9.0", server_dir=tmp_path))
    assert [(await wire.ask(line))["type"] for line in ("ENTITIES 0", "SNAPSHOT 0 a")] == ["error", "error"]
    (row,) = (await wire.ask("ENTITIES"))["entities"]
    assert set(row) == {"order", "uuid", "type", "pos", "vel", "nbt", "passengers", "vehicle", "restorable"}
    assert (await wire.ask("SNAPSHOT a minecraft:the_end"))["orderHash"] == "e3b0c44298fc1c14"


@pytest.mark.parametrize(("form", "part"), [("profile", "name=Wren,"), ("component", "content='Wren'")])
async def test_a_clients_sender_is_not_a_name(dial, world, form, part):
    wire = await dial.line(ModServer(world, vantage="client", sender_form=form))
    await wire.ask("CHAT hi")
    event = await wire.event()
    assert event["text"] == "<Wren> hi"
    assert part in event["sender"]


async def test_a_client_acks_first_and_acts_later(dial, tmp_path):
    world = World()
    wire = await dial.line(ModServer(world, vantage="client", server_dir=tmp_path, tick_seconds=None))
    assert (await wire.ask("CMD seed"))["message"] == "no server connection"
    await wire.ask("WORLD simulated-world")
    assert (await wire.ask("SCREEN"))["inWorld"] is False
    world.advance(3)
    assert (await wire.event())["text"] == "Player joined the game"
    assert "output" not in await wire.ask("CMD time set day")
    assert (await wire.ask("WAIT 1000"))["type"] == "wait_ack"
    await wire.ask("RECORD_START 4 8 2")
    world.advance(9)
    texts = [(await wire.event())["text"] for _ in range(3)]
    assert texts == ["ticks=4 radius=8.0 interval=2", "Set the time to 1000", "samples=2"]
    assert len((tmp_path / "mc-agent" / "samples.jsonl").read_bytes().splitlines()) == 2
    lan = await wire.ask("LAN 25565 offline")
    assert lan["detail"] == "port=25565 address=localhost gamemode=survival cheats=false online=false"
