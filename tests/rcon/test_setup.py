import pytest
from support.processes import free_port
from support.rig import open_daemon, refused, until
from toolkit._transports.rcon.address import find_address

from toolkit._base.errors import SetupError
from toolkit._settings.loading import settings_from


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("enable-rcon=true", "enable-rcon=false", "Set enable-rcon=true"),
        ("enable-rcon=true", 'enable-rcon="true"', """enable-rcon is '"true"'"""),
        ("password=simulated", "password=", "rcon.password is empty"),
        ("password=simulated", "password=hunter2", "refused the RCON password. Check rcon.password in"),
        ("password=simulated", "password=hunter2\\u", "Line 9 of server.properties"),
        ("rcon.port=", "rcon.port=x", "should be a port"),
    ],
)
async def test_a_wrong_setting_says_what_to_change(game, old, new, advice):
    file = game.folder / "server" / "server.properties"
    file.write_text(file.read_text().replace(old, new))
    async with game.daemon(wait=False) as rig:
        await until(lambda: rig.core.link.last_error)
        status = await rig.call("status")
    assert advice in status["lastError"]
    assert "hunter2" not in str(status)


async def test_a_stopped_server_and_a_missing_folder_are_named(tmp_path):
    elsewhere = {"port": free_port(), "password": "x"}
    for rcon, advice in [({}, "--server-dir"), (elsewhere, "Nothing answers RCON at 127.0.0.1")]:
        async with open_daemon(tmp_path, settings={"link": "rcon", "rcon": rcon}, wait=False) as rig:
            await until(lambda: rig.core.link.last_error)
            assert advice in rig.core.link.last_error


async def test_the_password_is_read_by_javas_rules(open_game):
    async with open_game(password=" a=b:c#\\é ") as game, game.daemon() as rig:
        assert (await rig.call("state"))["players"] == 1


@pytest.mark.parametrize(
    ("lines", "host"),
    [("", "127.0.0.1"), ("server-ip=0.0.0.0", "127.0.0.1"), ("server-ip=192.0.2.1\nrcon.ip=\\:\\:", "::1")],
)
def test_the_host_follows_what_the_server_binds(tmp_path, lines, host):
    (tmp_path / "server.properties").write_text(f"enable-rcon=TRUE\nrcon.password=x\n{lines}", "utf-16")
    address = find_address(settings_from({"server_dir": str(tmp_path)}, home=tmp_path))
    assert (address.host, address.port) == (host, 25575)


async def test_with_no_log_there_are_no_events(game, tmp_path):
    rcon = {"host": "127.0.0.1", "port": game.server.port, "password": "simulated"}
    async with open_daemon(tmp_path / "elsewhere", settings={"link": "rcon", "rcon": rcon}) as rig:
        assert rig.core.link.capabilities == {"command", "state", "player", "entities", "wait", "mark"}
        assert {"levelName", "worldDir", "serverVersion"} <= set((await rig.call("save"))["unavailable"])
        with refused("unsupported", "context"):
            await rig.call("context", context_id="ctx-1")


@pytest.mark.parametrize(
    ("rcon", "advice"), [({"log_encoding": "klingon"}, "is unknown"), ({"chat_pattern": "(.*)"}, "<sender>")]
)
async def test_bad_log_settings_stop_the_start(tmp_path, rcon, advice):
    with pytest.raises(SetupError, match=advice):
        async with open_daemon(tmp_path, settings={"link": "rcon", "rcon": rcon}):
            pass


async def test_a_log_in_a_foreign_form_shows_in_status(game, tmp_path):
    (tmp_path / "host.log").write_text("12:00:01 | <Wren> hi\n")
    async with game.daemon(log_file=str(tmp_path / "host.log")) as rig:
        assert "log_header" in (await rig.call("status"))["rcon"]["logError"]
