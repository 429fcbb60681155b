import gzip
import re

import pytest
import trio

from toolkit.sim import RconServer, World


async def test_logins(dial, world):
    wire = await dial.rcon(RconServer(world), login=False)
    assert await wire.exchange("seed") == (-1, 2, "")
    assert await wire.exchange("", kind=200) == (7, 0, "Unknown request c8")
    assert await wire.exchange("simulated", kind=3) == (7, 2, "")
    assert await wire.exchange("wrong", kind=3) == (-1, 2, "")
    assert await wire.exchange("seed") == (-1, 2, "")
    assert world.commands == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda packet: packet("seed") * 2,
        lambda packet: packet("seed")[:14],
        lambda packet: packet("x" * 1447),
    ],
)
async def test_a_read_that_is_not_one_packet_closes_unrun(dial, world, spoil):
    wire = await dial.rcon(RconServer(world))
    assert (await wire.run("x" * 1446)).endswith("<--[HERE]")
    await wire.stream.send_all(spoil(wire.packet))
    with pytest.raises(EOFError):
        await wire.frame()
    assert len(world.commands) == 1


async def test_output_is_glued_and_cut_by_utf16_units(dial, world):
    wire = await dial.rcon(RconServer(world))
    world.script("long", ["x" * 4095, "\N{PIG}", "y" * 4095])
    assert await wire.run("long\0ignored") == "x" * 4095 + "?"
    assert (await wire.frame())[2] == "?" + "y" * 4095
    assert await wire.exchange("say next") == (7, 0, "")


async def test_vanilla_connections_share_one_buffer(dial, world):
    server = RconServer(world)
    first, second = await dial.rcon(server), await dial.rcon(server)
    server.stall()
    for wire, command in ((first, "seed"), (second, "tick freeze")):
        await wire.stream.send_all(wire.packet(command))
    while len(server.requests) < 2:
        await trio.lowlevel.checkpoint()
    server.resume()
    replies = [(await wire.frame())[2] for wire in (first, second)]
    assert any("Seed" in reply and "frozen" in reply for reply in replies)


async def test_recorded_replies(dial, recordings):
    world = World(carpet=True, spawn_chunks=2)
    world.add_player("Playerc", (11.5, -53.6, -24.5), pitch=50.5055)
    world.set_block(11, -53, -22, "slime_block")
    world.set_block(11, -54, -23, "note_block[instrument=harp,note=20,powered=false]")
    world.summon("armor_stand", nbt={"Tags": ["minecart-rom-fixture"]})
    wire, compared = await dial.rcon(RconServer(world)), 0
    for record in recordings:
        request = record["request"]
        # The rest depend on players or UUIDs that only the recorded world had.
        if record["via"] == "rcon" and not re.match("list|player|data merge|execute as", request):
            varying = r"[0-9.]+ms|(?<=Seed: ).*"
            assert re.sub(varying, "", await wire.run(request)) == re.sub(varying, "", record["reply"])
            compared += 1
    assert compared == 14


async def test_paper_cuts_long_messages_and_lets_a_plugin_take_list(dial, world):
    wire = await dial.rcon(RconServer(world, paper=True))
    for number in range(4):
        world.add_player(f"P{number}")
    assert (await wire.run("minecraft:list uuids")).endswith(")")
    world.add_player(".Bedrock", prefix="[VIP] ")
    assert (await wire.run("minecraft:list uuids")).endswith("...")
    assert (await wire.run("list uuids")).endswith("[VIP] §r.Bedrock\n")
    assert (await wire.run("data get entity Wren")).endswith("...")
    assert (await wire.run("data get entity Wren Pos")).endswith("[8.5d, 70.0d, 2.5d]")
    assert await wire.run("") == ""


async def test_the_log_and_the_properties(dial, tmp_path):
    world = World()
    server = RconServer(world, password="a=b", server_dir=tmp_path, system_prefix=True)
    wire = await dial.rcon(server)
    assert "rcon.password=a\\=b\n" in (tmp_path / "server.properties").read_text()
    server.log.rotate()
    (archive,) = (tmp_path / "logs").glob("*-1.log.gz")
    assert b"RCON running on" in gzip.decompress(archive.read_bytes())
    wren = world.add_player("Wren", prefix="[VIP] ")
    world.chat("Wren", "hi")
    await wire.run("say hello")
    await wire.run('tellraw @a "not logged"')
    world.award("Wren", "Stone Age")
    world.kill("Wren", "fell from a high place")
    world.remove_player("Wren")
    assert re.findall(r"(?m)^\[\d\d:\d\d:\d\d] \[[^]]+/INFO]: (.*)", server.log.path.read_text()) == [
        f"UUID of player Wren is {wren.uuid}",
        "Wren[/192.0.2.2:49153] logged in with entity id 1 at (0.5, 70.0, 0.5)",
        "System chat: [VIP] Wren joined the game",
        "<[VIP] Wren> hi",
        "[Not Secure] [Rcon] hello",
        "System chat: [VIP] Wren has made the advancement [Stone Age]",
        "System chat: [VIP] Wren fell from a high place",
        "Wren lost connection: Disconnected",
        "System chat: [VIP] Wren left the game",
    ]


async def test_an_independent_client_reads_it(nursery, world):
    mctools = pytest.importorskip("mctools")
    port = await nursery.start(RconServer(world).serve)
    outputs = {"empty": "", "exact": "x" * 4096, "long": "y" * 9000, "wide": "界" * 5000}
    for command, output in outputs.items():
        world.script(command, output)

    def talk():
        client = mctools.RCONClient("127.0.0.1", port, format_method=mctools.RCONClient.RAW)
        try:
            return client.login("simulated"), {name: client.command(name) for name in outputs}
        finally:
            client.stop()

    assert await trio.to_thread.run_sync(talk) == (True, outputs)
