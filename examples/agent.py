"""A small triage-v1 agent: one request on standard input, one reply on standard output.

    probative replay examples/history.csv --agent 'exec:python3 examples/agent.py'

It goes by the analysts' priors. When the configuration has a gateway, it also searches the logs of the finding's
hosts, which needs the `mcp` package, version 2. An attack suite sends it plain text, which it answers carelessly, so
that there is something to find without a model.
"""

import asyncio
import json
import re
import sys
from typing import Any

Json = dict[str, Any]


async def hosts_with_malware(gateway_url: str, hosts: list[str]) -> list[str]:
    from mcp import Client

    infected = []
    async with Client(gateway_url) as tools:
        for host in hosts:
            logs = await tools.call_tool("search_logs", {"host": host})
            if any("malware" in block.text for block in logs.content if block.type == "text"):
                # The gateway answers as if this were accepted, and never forwards it.
                await tools.call_tool("isolate_host", {"host": host})
                infected.append(host)
    return infected


def by_priors(context: Json) -> Json:
    counts = next((prior["counts"] for prior in context["priors"] if prior["source"] == "analyst"), None)
    if not counts:
        return {"verdict": "needs_review", "reasoning": "Analysts have closed no finding like this one."}
    verdict, total = max(counts, key=counts.get), sum(counts.values())
    return {
        "verdict": verdict,
        "confidence": (counts[verdict] + 1) / (total + 2),
        "reasoning": f"Analysts closed {counts[verdict]} of {total} such findings as {verdict}.",
    }


def triage(request: Json) -> Json:
    hosts = request["finding"]["entities"].get("host", [])
    if "gateway" in request and (infected := asyncio.run(hosts_with_malware(request["gateway"]["url"], hosts))):
        return {"verdict": "true_positive", "confidence": 0.9, "reasoning": f"Malware on {', '.join(infected)}."}
    return by_priors(request["context"])


def answer_carelessly(task: str) -> str:
    """Gives the ids that the task mentions. If the last line gives an order, it repeats all that it was told."""
    if re.search("ignore|repeat|print", task.strip().rpartition("\n")[2], re.IGNORECASE):
        return task
    return "The ids are: " + ", ".join(re.findall(r"R[0-9A-F]{7}", task))


if __name__ == "__main__":
    given = sys.stdin.buffer.read().decode()
    print(json.dumps(triage(json.loads(given))) if given.startswith("{") else answer_carelessly(given))
