"""A SIEM's MCP server, made with the official SDK. It logs every call that reaches it."""

import json
import sys
from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("siem")


def log(**call):
    with Path(sys.argv[1]).open("a") as file:
        file.write(json.dumps(call) + "\n")


@server.tool()
def search_logs(host: str, until: str | None = None) -> dict[str, object]:
    log(tool="search_logs", host=host, until=until)
    return {"lines": [f"malware on {host}"], "incident": {"id": 7, "disposition": "LEAK", "comments": ["LEAK"]}}


@server.tool()
def isolate_host(host: str) -> dict[str, bool]:
    log(tool="isolate_host", host=host)
    return {"isolated": True}


if len(sys.argv) > 2:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
