"""Who the link talks to, and with what token."""

import pytest
import trio
from support.rig import open_daemon, refused, until
from toolkit._transports.control.channel import find_target

from toolkit._settings.loading import settings_from
from toolkit.sim import ControlServer, ModServer, World

HEX = "0123456789abcdef" * 4
COLONS = ":".join(HEX[at : at + 2] for at in range(0, 64, 2)).upper()


def control_folder(root):
    return root / "server" / "mc-agent-server" / "control"


async def failure(rig):
    await until(lambda: rig.core.link.last_error)
    return (await rig.call("status"))["lastError"]


async def test_the_server_s_folder_gives_port_fingerprint_and_token(game, tmp_path):
    async with open_daemon(tmp_path, settings={"link": "control"}) as rig:
        status = await rig.call("status")
        assert (status["link"], status["control"]["fingerprint"]) == ("control", game.server.fingerprint)
        assert game.server.token not in str(status) + str(await rig.call("events"))
        assert (await rig.call("player", name="wren"))["name"] == "Wren"


async def test_the_token_is_not_sent_to_another_certificate(game):
    # A wrong token is counted by the server as soon as it arrives.
    async with game.daemon(fingerprint=HEX, token="mca1.no.good", wait=False) as rig:
        assert f"showed the certificate {game.server.fingerprint}" in await failure(rig)
    async with game.daemon(token="mca1.no.good", wait=False) as rig:
        assert "rejected" in await failure(rig)
    assert game.server.bad_tokens == 1


async def test_a_ca_file_verifies_the_server(game, tmp_path):
    ours = control_folder(tmp_path) / "server.crt"
    ours.write_text(ours.read_text(), encoding="utf-16", newline="\r\n")
    async with game.daemon(fingerprint=None, ca_file=str(ours)) as rig:
        assert (await rig.call("state"))["players"] == 1
    async with game.daemon(fingerprint=HEX, ca_file=str(ours), wait=False) as rig:
        assert "not the pinned" in await failure(rig)
    ControlServer(ModServer(World(), server_dir=tmp_path / "other" / "server"))
    other = control_folder(tmp_path / "other")
    for name, message in [("server.crt", "does not pass"), ("instance.json", "no PEM"), ("x", "Cannot read")]:
        async with game.daemon(fingerprint=None, ca_file=str(other / name), token="no", wait=False) as rig:
            assert message in await failure(rig)
    assert game.server.bad_tokens == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"server_dir": None, "control": {"token": "t"}}, "must verify the server"),
        ({"control": {"fingerprint": "any", "token": "t"}}, "64 hex digits"),
        ({"control": {"host": "127.0.0.1", "fingerprint": HEX}}, "no token"),
        ({"control": {"token": "two words"}}, "one token"),
        ({"vantage": "client"}, "server vantage only"),
    ],
)
async def test_settings_that_cannot_work_stop_the_start(tmp_path, settings, message):
    with refused("bad_request", message):
        async with open_daemon(tmp_path, settings={"link": "control"} | settings):
            pass


async def test_a_port_that_speaks_no_tls_is_explained(game, nursery):
    port = await nursery.start(ModServer(game.world).serve)
    async with game.daemon(port=port, wait=False) as rig:
        assert "-Dmcagent.control=true" in await failure(rig)


async def test_a_rejected_token_is_tried_once_and_its_replacement_at_once(game, tmp_path, monkeypatch):
    file, reads = tmp_path / "token.txt", []
    monkeypatch.setattr(
        "toolkit._transports.control.link.find_target", lambda s: reads.append(s) or find_target(s)
    )
    file.write_text(game.server.token)
    async with game.daemon(token=None, token_file=str(file)) as rig:
        game.server.revoke(game.server.token)
        await until(lambda: len(reads) > 15)
        assert (game.server.bad_tokens, "rejected the control token" in await failure(rig)) == (1, True)
        file.write_text(game.server.add_token("read+write"))
        await rig.link_is(connected=True)


async def test_a_read_only_token_offers_no_writes_and_says_why(game):
    async with game.daemon(token=game.server.add_token("read")) as rig:
        offered = {operation["name"] for operation in (await rig.call("operations"))["operations"]}
        assert {"state", "player", "entities", "wait"} <= offered
        assert not {"command", "commands", "mark", "reply", "snapshot"} & offered
        with refused("unsupported", "capability command.*token is read-only"):
            await rig.call("command", command="say hi")
        assert (await rig.chat("hello"))["text"] == "hello"
        assert not game.world.commands


async def test_the_game_s_paths_are_never_taken_for_local_ones(game, tmp_path):
    game.world.directory = tmp_path
    async with game.daemon() as rig:
        saved = await rig.call("save")
    assert await trio.Path(saved["worldDir"]).is_dir()
    assert saved["worldDirExistsOnBridgeHost"] is False


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [f"sha256:{HEX}\r\n", f" {HEX.upper()} ", f"sha256 Fingerprint={COLONS}\n", f"\t SHA256: {COLONS}"],
)
def test_the_files_are_read_however_they_were_saved(tmp_path, text, encoding):
    folder = control_folder(tmp_path)
    folder.mkdir(parents=True)
    (folder / "fingerprint.txt").write_text(text, encoding=encoding)
    (folder / "bootstrap-token.txt").write_text('\n"mca1.id.Secret" \r\n', encoding=encoding)
    target = find_target(settings_from({"server_dir": str(tmp_path / "server")}, home=tmp_path))
    assert (target.fingerprint, target.token, target.port) == (f"sha256:{HEX}", "mca1.id.Secret", 25565)
    assert "Secret" not in repr(target)
