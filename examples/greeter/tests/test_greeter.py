import pytest

# Only the rcon link reports joins, since it reads them in the server's log.
pytestmark = pytest.mark.mc_toolkit(settings={"link": "rcon", "plugins": {"greeter": {"gift": "bread"}}})


def gifts(sandbox):
    return [command for command in sandbox.world.commands if command.startswith("give")]


async def test_a_player_is_greeted_and_then_remembered(mc_toolkit):
    moss = mc_toolkit.world.add_player("Moss")
    await mc_toolkit.settle()
    assert (moss.messages, mc_toolkit.world.player("Wren").messages) == (["Welcome, Moss!"], [])

    mc_toolkit.world.remove_player("Moss")
    moss = mc_toolkit.world.add_player("Moss")
    await mc_toolkit.settle()
    assert moss.messages == ["Welcome back, Moss!"]


async def test_a_gift_needs_the_owners_yes(mc_toolkit):
    mc_toolkit.world.add_player("Moss")
    (ask,) = (await mc_toolkit.call("approvals"))["asks"]
    assert (ask["agent"], gifts(mc_toolkit)) == ("plugin:greeter", [])

    await mc_toolkit.call("allow", agent="plugin:greeter", key="command:give")
    mc_toolkit.world.add_player("Ash")
    await mc_toolkit.settle()
    assert len(gifts(mc_toolkit)) == 1
    assert "Ash" in gifts(mc_toolkit)[0]
