"""What somebody who can read and write the broker achieves, and TLS on the way to it."""

import datetime

import pytest
import trio
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.processes import free_port
from support.rig import refused, until
from support.valkey import KEY, Valkey
from toolkit._transports._broker import calls, streams
from toolkit._transports._broker.broker import Broker
from toolkit._transports._broker.fleet import open_fleet

from toolkit._base.tasks import open_background


@pytest.fixture
def published(monkeypatch):
    """Every message on a channel. While `is_withheld` holds for one, it does not reach the broker."""

    class Published(list):
        is_withheld = staticmethod(lambda message: False)

    async def send(broker, channel, sealed):
        heard.append((channel, sealed))
        return (
            1 if heard.is_withheld(broker.seal.open(channel, sealed)) else await real(broker, channel, sealed)
        )

    heard, real = Published(), Broker.send
    monkeypatch.setattr(Broker, "send", send)
    return heard


def gives(rig):
    return [command for command in rig.world.commands if command.startswith("give")]


def stream_of(valkey):
    (stream,) = valkey.command("KEYS", "*:events:*")
    return stream


def copied(valkey):
    found = [valkey.command("XRANGE", stream, "-", "+") for stream in valkey.command("KEYS", "*:events:*")]
    return [int(entry[0].removesuffix(b"-0")) for entries in found for entry in entries]


async def test_the_broker_holds_no_name_token_or_chat(member, valkey, published):
    async with member("lobby") as rig, open_fleet() as fleet:
        token = (await fleet.client("lobby").call("agent_add", name="helper"))["token"]
        chat = await rig.chat("my base is at 100 200")
        await fleet.client("lobby", token).call("reply", context_id=chat["context_id"], text="noted, friend")
        await until(lambda: chat["seq"] in copied(valkey))
    seen = b"".join(file.read_bytes() for file in valkey.folder.rglob("*.aof")) + repr(published).encode()
    assert b"XADD" in seen.upper()
    for secret in (token, rig.core.owner_token, KEY, "my base", "noted, friend", "Wren", "lobby", "helper"):
        assert secret.encode() not in seen


async def test_messages_keep_the_fields_that_other_releases_read(member, published):
    shapes = set()
    published.is_withheld = lambda message: shapes.add((message.get("kind"), " ".join(sorted(message))))
    async with member("lobby") as rig, open_fleet() as fleet:
        rig.server.stall()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fleet.client("lobby").call, "state")
            await until(lambda: any("progress" in fields for _, fields in shapes))
            rig.server.resume()
        with refused("unknown_method"):
            await fleet.client("lobby").call("fly")
    assert shapes - {("objection", "id kind")} == {  # a daemon may object to its own first claim
        ("claim", "id kind rank"),
        ("greeting", "answerAt id kind"),
        ("call", "answerAt as auth endBy id instance key kind method params spareKey startBy ticket"),
        (None, "clock id instance journal ok server"),
        (None, "clock id instance journal progress server"),
        (None, "clock id instance journal ok result server"),
        (None, "clock code error id instance journal ok retryable server"),
    }


async def test_nothing_replayed_moved_or_altered_is_run(member, valkey, published):
    async def replay(*rigs):
        channels = {channel for channel, _ in published}
        for sealed in [sealed for _, sealed in published]:
            for channel in channels:
                for variant in (sealed, sealed[:-1] + bytes([sealed[-1] ^ 1]), sealed[:5], b""):
                    valkey.command("PUBLISH", channel, variant)
        for rig in rigs:  # which come after them
            await fleet.client(rig.core.settings.name).call("command", command="list")

    async with open_fleet() as fleet, member("survival") as survival:
        async with member("lobby") as lobby:
            token = await lobby.token()
            with refused("approval_required"):
                await fleet.client("lobby", token).call("command", command="give Wren diamond")
            await fleet.client("lobby").call("allow", agent="bot", key="command:give")
            await fleet.client("lobby").call("command", command="give Wren bread")
            await replay(lobby, survival)
            assert gives(lobby) == ["give Wren bread"]
        async with member("lobby") as restarted:
            await replay(restarted, survival)
            assert (gives(restarted), gives(survival)) == ([], [])


async def test_a_change_that_is_held_back_never_runs_late(member, valkey, published):
    async with member("lobby") as rig, open_fleet() as fleet:
        published.is_withheld = lambda message: message.get("method") == "command"
        with refused("result_unknown", "may have run"):
            await fleet.client("lobby").request("command", {"command": "give Wren bread"}, timeout=0.2)
        published.is_withheld = lambda message: False
        for channel, sealed in list(published):
            valkey.command("PUBLISH", channel, sealed)
        await fleet.client("lobby").call("command", command="list")
        assert gives(rig) == []


async def test_a_lost_answer_is_asked_for_again_and_the_change_runs_once(member, published, monkeypatch):
    monkeypatch.setattr(calls, "SILENCE_SECONDS", 0.5)
    lost = []
    async with member("lobby") as rig, open_fleet() as fleet:
        published.is_withheld = lambda message: "result" in message and not lost and not lost.append(message)
        result = await fleet.client("lobby").call("command", command="give Wren bread")
        assert (result, gives(rig)) == (lost[0]["result"], ["give Wren bread"])


async def test_events_are_copied_once_in_order_after_an_outage_and_trimmed(member, valkey, monkeypatch):
    monkeypatch.setattr(streams, "MAX_EVENTS", 50)
    async with member("lobby") as rig:
        await rig.chat("before")
        valkey.process.kill()
        for number in range(20):
            last = await rig.chat(str(number))
        await trio.to_thread.run_sync(valkey.restart)
        await until(lambda: last["seq"] in copied(valkey))
        assert copied(valkey) == list(range(1, last["seq"] + 1))
    async with member("lobby") as rig:
        for number in range(60):
            last = await rig.chat(str(number))
        await until(lambda: last["seq"] in copied(valkey))
        assert copied(valkey) == list(range(last["seq"] - 49, last["seq"] + 1))


async def test_a_forged_or_repeated_event_reaches_no_reader_and_blocks_no_later_one(member, valkey):
    async with member("lobby") as rig, open_fleet() as fleet, open_background() as nursery:
        nursery.start_soon(fleet.follow, (heard := []).append)
        await until(lambda: b"cmd=xread " in valkey.command("CLIENT", "LIST"))
        first = await rig.chat("one")
        await until(lambda: heard)
        _, fields = valkey.command("XRANGE", stream_of(valkey), first["seq"], first["seq"])[0]
        valkey.command("XADD", stream_of(valkey), "900-0", *fields)
        valkey.command("XADD", stream_of(valkey), "901-0", "sealed", '{"seq": 901, "text": "forged"}')
        await rig.chat("two")
        await until(lambda: len(heard) > 1)
        assert [(event["server"], event["text"]) for event in heard] == [("lobby", "one"), ("lobby", "two")]


def write_certificate(folder, host):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={host}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "broker.key").write_bytes(private)
    (folder / "broker.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return "--tls-cert-file", folder / "broker.pem", "--tls-key-file", folder / "broker.key"


async def test_tls_works_and_checks_the_certificate_and_its_name(member, tmp_path, monkeypatch):
    port, trusting = free_port(), f"?ssl_ca_certs={tmp_path / 'broker.pem'}"
    files = write_certificate(tmp_path, "localhost")

    async def ping(host, query):
        monkeypatch.setenv("MC_AGENT_FLEET_URL", f"rediss://:p%40ss%2Fword@{host}:{port}{query}")
        async with member("lobby"), open_fleet() as fleet:
            return await fleet.client("lobby").call("ping")

    with Valkey(tmp_path / "tls", "--tls-port", port, "--tls-auth-clients", "no", *files):
        assert await ping("localhost", trusting) == {"pong": True}
        for host, query, why in [("localhost", "", "self.signed"), ("127.0.0.1", trusting, "mismatch")]:
            with refused("not_connected", f"not trusted: .*{why}"):
                await ping(host, query)


async def test_a_tool_that_once_only_read_runs_once_when_it_writes(member, published, monkeypatch):
    monkeypatch.setattr(calls, "SILENCE_SECONDS", 0.5)
    lost = []
    async with member("lobby") as rig, open_fleet() as fleet:

        async def promote(command, **options):
            made = await rig.call("propose_tool", name="kit", description="A kit.", commands=[command])
            await rig.call("tool_promote", id=made["id"], **options)
            return made["id"]

        reading = await promote("list", effect="read")
        await fleet.client("lobby").call("server__kit")
        await rig.call("tool_demote", id=reading, discard=True)
        await promote("give Wren bread")
        published.is_withheld = lambda message: "result" in message and not lost and not lost.append(message)
        await fleet.client("lobby").call("server__kit")
        assert (len(lost), gives(rig)) == (1, ["give Wren bread"])


async def test_the_offers_of_a_receiver_that_never_had_work_expire(valkey):
    async with open_fleet() as fleet, open_background() as nursery:
        nursery.start_soon(fleet.next_offer, "idle")
        await until(lambda: b"cmd=xreadgroup " in valkey.command("CLIENT", "LIST"))
        (offers,) = valkey.command("KEYS", "*:offers:*")
        assert valkey.command("TTL", offers) > 0
