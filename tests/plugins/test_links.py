"""A game link that a package adds."""

import pytest
from support.rig import refused

from toolkit import open_toolkit
from toolkit.testing import open_sandbox

LINK = """
from toolkit.links import Link

class Parrot(Link):
    name = "parrot"

    @attrs.frozen
    class Settings:
        times: int

    async def converse(self):
        self.host.came_up({}, ["command"])
        await trio.sleep_forever()

    def send(self, request):
        if request.params["command"] == "say crash":
            raise KeyError("oops")
        if request.claim():
            request.resolve({"output": [request.params["command"]] * self.host.settings.times})
"""


@pytest.fixture(autouse=True)
def _installed(install):
    install("parrot", LINK, group="toolkit.transports", target=":Parrot")


async def test_it_has_settings_of_its_own_and_its_changes_are_audited():
    async with open_toolkit({"link": "Parrot", "transports": {"parrot": {"times": 2}}}) as toolkit:
        assert (await toolkit.call("command", command="op Wren"))["output"] == ["op Wren"] * 2
        assert (await toolkit.call("audit"))[-1]["steps"] == ["op Wren"]
        with refused("unsupported", "this parrot link does not have"):
            await toolkit.call("state")
        with refused("internal", "parrot link"):
            await toolkit.call("command", command="say crash")
        assert (await toolkit.call("status"))["link"] == "parrot"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"link": "parrot"}, "transports.parrot.times is missing"),
        ({"link": "parot"}, "link must be one of"),
        ({"link": "ws"}, "not a game link"),
    ],
)
async def test_wrong_settings_are_named(settings, message):
    with refused("bad_request", message):
        async with open_toolkit(settings):
            pass


async def test_the_sandbox_does_not_pass_another_link_off_as_it():
    with refused("bad_request", "LinkContract"):
        async with open_sandbox({"link": "parrot"}):
            pass
