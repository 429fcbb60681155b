import pytest
from local_agent import read_options, toolkit_server


def test_our_tools_get_the_runs_token_but_not_the_models_key(monkeypatch):
    monkeypatch.setenv("MC_AGENT_TOKEN", "of-this-run")
    monkeypatch.setenv("OPENAI_API_KEY", "of-the-model")
    server = toolkit_server(read_options(["--model", "any", "--tools", "context,reply"]))
    assert server.args == ["mcp", "--include", "context,reply"]
    assert server.env["MC_AGENT_TOKEN"] == "of-this-run"
    assert "OPENAI_API_KEY" not in server.env


def test_it_refuses_to_run_with_no_token(monkeypatch):
    monkeypatch.delenv("MC_AGENT_TOKEN", raising=False)
    with pytest.raises(SystemExit, match="MC_AGENT_TOKEN"):
        toolkit_server(read_options(["--model", "any"]))
