"""A run on a worker. It is given what a run beside the daemon is, and never the fleet's key."""

from typing import Any

from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import open_background
from toolkit._base.values import Json
from toolkit._clients.client import Client
from toolkit._features.runs import launch
from toolkit._features.runs.process import Ending, readable, run_program
from toolkit._settings.model import Receiver, Settings
from toolkit.cli.worker.relay import serve_relay


async def run_job(settings: Settings, receiver: Receiver, fleet: Any, _: Client, job: Json) -> Json:
    """Its outcome, for `job_report`."""
    ending, token = Ending(), job["token"]
    variables = launch.environment(receiver, launch.our_secrets(settings, settings.owner_token))
    try:
        async with open_background() as nursery, launch.empty_folder() as folder:
            port = await nursery.start(serve_relay, fleet.client(job["server"], token), token)
            variables |= {
                "MC_AGENT_TOKEN": token,
                "MC_AGENT_API_HOST": "127.0.0.1",
                "MC_AGENT_API_PORT": str(port),
            }
            words = launch.command_line(receiver, settings.folder)
            given = launch.standard_input(receiver, job["event"], job["server"])
            await run_program(words, given, variables, folder, receiver.timeout, ending, lambda _: None)
    except ToolkitError as error:
        return {"error": error.message}
    except OSError as error:
        return {"error": f"The program could not be started: {error.strerror}."}
    stdout, stderr = (
        launch.without_secrets(readable(each), variables) for each in (ending.stdout, ending.stderr)
    )
    return {"code": ending.code, "stdout": stdout, "stderr": stderr}
