"""Administrative commands go to the daemon, or with none running open the same core under the state lock."""

import sys
from typing import Any

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import ToolkitError
from toolkit._base.printable import printable
from toolkit.cli.options import Target
from toolkit.cli.output import progress_bar


def administer(target: Target, operation: str, /, **params: object) -> Any:
    try:
        client = target.connect()
    except ToolkitError as error:
        if error.code != "not_connected" or not is_loopback(target.endpoint().host):
            raise
        return _without_daemon(target, operation, params)
    with client, progress_bar() as on_progress:
        return client.request(operation, params, timeout=target.timeout, on_progress=on_progress)


def _without_daemon(target: Target, operation: str, params: dict[str, object]) -> Any:
    import logging

    import trio

    from toolkit._core.lifecycle import open_core
    from toolkit._core.policy.agents import Credential, hash_token
    from toolkit._settings.state import choose_state

    async def call() -> Any:
        endpoint, settings = target.endpoint(), target.settings()
        if warning := choose_state(settings).warning:
            print(f"warning: {printable(warning)}", file=sys.stderr)
        async with open_core(settings) as core:
            client = core.host_for("cli").client(
                Credential(hash_token(endpoint.token or core.owner_token), endpoint.agent)
            )
            return await client.request(operation, params)

    logging.getLogger("toolkit").addHandler(
        logging.NullHandler()
    )  # a broken plugin is not this command's news
    return trio.run(call)
