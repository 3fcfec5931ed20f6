"""Talks to `sitecomb mcp` through the official client, over real pipes."""

import os
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.command import COMMAND


class Assistant:
    """Calls the tools from plain code."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, progress=None, **arguments):
        """Return a future of the call, which can be cancelled."""
        call = partial(self.client.call_tool, tool, arguments, progress_callback=progress)
        return self.portal.start_task_soon(call)

    def __call__(self, tool, **arguments):
        """Return the structure of an answer, with its text as `text`."""
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        return result.structured_content | {"text": result.content[0].text}

    def error(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result
        return result.content[0].text

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


@contextmanager
def connected(*arguments, **environment):
    line = [*COMMAND[1:], "mcp", *map(str, arguments)]
    server = StdioServerParameters(command=COMMAND[0], args=line, env=os.environ | environment)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Assistant(portal, client)
