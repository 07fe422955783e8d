"""An MCP server on standard input and output, which serves the tools that a JSON file lists.

Usage: mcp_server.py TOOLS.json

Every call succeeds, and its result names the tool and repeats the arguments.
https://modelcontextprotocol.io/specification/2025-06-18/basic/transports#stdio
"""

import json
import sys
from pathlib import Path
from typing import Any

METHOD_NOT_FOUND = -32601


def answer(method: str, params: dict[str, Any], listing: Path) -> dict[str, Any]:
    match method:
        case "initialize":
            server = {"name": listing.stem, "version": "1.0.0"}
            capabilities: dict[str, Any] = {"tools": {}}
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": server}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": json.loads(listing.read_text())}}
        case "tools/call":
            text = f"The server ran {params['name']} with {json.dumps(params.get('arguments', {}))}."
            return {"result": {"content": [{"type": "text", "text": text}]}}
        case _:
            return {"error": {"code": METHOD_NOT_FOUND, "message": f"{method} is not supported"}}


def main() -> None:
    listing = Path(sys.argv[1])
    for line in sys.stdin:
        message = json.loads(line)
        is_request = "id" in message and "method" in message
        if is_request:
            reply = answer(message["method"], message.get("params") or {}, listing)
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
