"""Calls the worker's MCP tools as an agent would."""

import json

import aiohttp


async def tool_of(fleet, thread):
    """The MCP server, as that thread's agent was told of it."""
    await fleet.turn(thread, "env")
    [server] = fleet.journal("env")[-1]["servers"]
    return server


async def call(server, tool="sessions_spawn", **arguments):
    headers = {header["name"]: header["value"] for header in server["headers"]}
    headers["Accept"] = "application/json, text/event-stream"
    params = {"name": tool, "arguments": arguments}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    async with aiohttp.request("POST", server["url"], json=body, headers=headers) as response:
        if response.status != 200:
            return response.status
        return json.loads((await response.json())["result"]["content"][0]["text"])
