import json
from pathlib import Path

import pytest
from support.rig import refused

from toolkit._clients.endpoint import find_endpoint
from toolkit._settings.home import find_home
from toolkit._settings.loading import load_settings
from toolkit.webhooks import destination_of

CLEAN = """server_dir = "serveur é"
vantage = "client"
[api]
port = 9001
[receivers.hook]
events = ["chat"]
"""


def load(folder, content, flags=None, **variables):
    (folder / "toolkit.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    environ = {f"MC_AGENT_{name}": value for name, value in variables.items()}
    return load_settings(flags, environ=environ | {"MC_AGENT_HOME": str(folder)})


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        CLEAN.replace("\n", " \r"),
        CLEAN.replace("[api]\nport", "[API]\nPort")
        .replace("server_dir", "Server-Dir")
        .replace("client", " Client"),
        CLEAN.replace("9001", '"9001"').replace('["chat"]', '"Chat"'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    clean = load(tmp_path, CLEAN)
    assert (clean.server_dir, clean.vantage, clean.api.port) == (tmp_path / "serveur é", "client", 9001)
    assert load(tmp_path, saved) == clean
    assert find_endpoint(home=tmp_path).port == 9001


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sever_dir = 'x'", "sever_dir is not a setting. Did you mean 'server_dir'"),
        ("[receivers.a]\npatern = 'x'", "receivers.a.patern is not a setting. Did you mean 'pattern'"),
        ("[receivers.a]\npattern = '('", "pattern is not a regular expression"),
        ("[receivers.a]\npattern = 'a{99999999999999}'", "pattern is not a regular expression"),
        ("[receivers.a]\nevents = ['caht']", "must be one of: .*chat"),
        ("[receivers.'a b']", "letters, digits"),
        ("[api]\nport = 1.9", "api.port must be a whole number"),
        ("[api]\nport = true", "api.port must be a whole number"),
        ("[api]\nport = 70000", "port' must be <= 65535"),
        ("[api]\nport = 1\nPORT = 2", "given twice"),
        ("[api]\nno_auth = 'no'", "must be true or false"),
        ("api = 5", "api must be a table"),
        ("reconnect_delay = nan", "must be a number"),
        ('server_dir = "C:\\Users\\me"', "single quotes"),
        ('server_dir = "C:\\new"', "single quotes"),
        ("name = \u201cmine\u201d", "curly quotes"),
        ("version = 2\nunheard_of = 1", "newer Toolkit"),
        ("name = 'é'".encode("cp1252"), "line 1.*Save it as UTF-8"),
        (CLEAN.encode("utf-16-be"), "Save it as UTF-8"),
        ("name = 'a'".encode("utf-16-le"), "UTF-16 with no BOM.*Save it as UTF-8"),
        (CLEAN.encode("utf-32"), "Save it as UTF-8"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, content, message):
    with refused("bad_request", message) as raised:
        load(tmp_path, content)
    assert "toolkit.toml" in raised.value.message


def test_a_path_may_be_typed_as_a_windows_shell_leaves_it(tmp_path):
    for typed in (f'"{tmp_path}"', f'{tmp_path}"', f" {tmp_path} "):
        assert load(tmp_path, "", SERVER_DIR=typed).server_dir == tmp_path
        assert find_home({"MC_AGENT_HOME": typed}) == tmp_path
    assert load(tmp_path, "server_dir = '~/game'").server_dir == Path.home() / "game"
    assert load(tmp_path, "server_dir = '~no-such-user/game'").server_dir.name == "game"


def test_flags_beat_variables_which_beat_the_file(tmp_path):
    assert load(tmp_path, CLEAN, API_PORT="9002 ").api.port == 9002
    assert load(tmp_path, CLEAN, {"api.port": 9003}, API_PORT="9002").api.port == 9003
    with refused("bad_request", "MC_AGENT_API_PORT"):
        load(tmp_path, CLEAN, API_PORT="eighty")


def test_mc_bridges_webhook_is_off_until_it_has_a_url_and_a_secret(tmp_path):
    assert load(tmp_path, "", WEBHOOK_URL="http://127.0.0.1/x").receivers == {}
    old = {
        "url": "http://127.0.0.1/x",
        "secret": "hunter2",
        "events": "chat,mark",
        "queue_size": 9,
        "timeout": 3,
    }
    (tmp_path / "hook.json").write_text(json.dumps(old), encoding="utf-16")
    settings = load(tmp_path, "", WEBHOOK_CONFIG=str(tmp_path / "hook.json"), WEBHOOK_TIMEOUT="4.5")
    receiver = settings.receivers["default"]
    assert (receiver.events, receiver.timeout, receiver.max_attempts) == (("chat", "mark"), 4.5, None)
    assert destination_of("default", receiver).secret == "hunter2"
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("url = 'localhost:8644/private'\nsecret = 's'", "starts with http"),
        ("url = 'http://127.0.0.1:port/private'\nsecret = 's'", "starts with http"),
        ("url = 'http://127.0.0.1/private'", "needs one of secret"),
        ("url = 'http://127.0.0.1/private'\nsecret_env = 'NOT_SET_ANYWHERE'", "NOT_SET_ANYWHERE is empty"),
        ("url = 'http://127.0.0.1/private'\nsecret_file = 'missing'", "Cannot read"),
    ],
)
def test_a_receiver_that_cannot_work_says_why_without_its_url(tmp_path, table, message):
    with refused("bad_request", message) as raised:
        destination_of("a", load(tmp_path, f"[receivers.a]\n{table}").receivers["a"])
    assert "private" not in raised.value.message
