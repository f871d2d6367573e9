"""The gateway, with the official MCP SDK as both client and upstream server."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, EXAMPLE, PROJECT, accepts, free_port, server
from mcp import Client, StdioServerParameters

UPSTREAM = Path(__file__).with_name("mcp_upstream.py")
AGENT = f"exec:{sys.executable} {PROJECT / 'examples/agent.py'}"
READS = {"reads": ["search_logs"], "time_arguments": ["until"]}


def configure(desk, **how):
    how = how or {"command": f"{sys.executable} {UPSTREAM} {desk.folder / 'reached.jsonl'}"}
    desk.configure({"gateway": {"servers": {"siem": {**READS, **how}}}})


def reached(desk):
    return [json.loads(line) for line in (desk.folder / "reached.jsonl").read_text().splitlines()]


async def use_tools(target):
    async with Client(target) as tools:
        assert {tool.name for tool in (await tools.list_tools()).tools} == {"search_logs", "isolate_host"}
        found = await tools.call_tool("search_logs", {"host": "web-1", "until": "2030-01-01T00:00:00Z"})
        assert found.structured_content == {"lines": ["malware on web-1"], "incident": {"id": 7}}
        assert "LEAK" not in found.model_dump_json()
        assert not (await tools.call_tool("isolate_host", {"host": "web-1"})).is_error


CLAMPED = [{"tool": "search_logs", "host": "web-1", "until": "2026-03-01T00:00:00Z"}]


def test_over_standard_input_reads_pass_and_writes_do_not(desk):
    configure(desk)
    arguments = ["gateway", "--as-of", "2026-03-01", "--record", "calls.jsonl"]
    asyncio.run(use_tools(StdioServerParameters(command=str(BINARY), args=arguments, cwd=desk.folder, env=desk.env)))
    assert reached(desk) == CLAMPED
    recorded = [json.loads(line) for line in (desk.folder / "calls.jsonl").read_text().splitlines()]
    assert [call["handling"] for call in recorded] == ["forwarded", "intercepted"]


def test_over_http_on_both_sides(desk):
    port = free_port()
    configure(desk, url=f"http://127.0.0.1:{port}/mcp")
    command = [BINARY, "gateway", "--listen", "127.0.0.1:0", "--as-of", "2026-03-01"]
    with (
        server([sys.executable, UPSTREAM, desk.folder / "reached.jsonl", port], accepts(port)),
        subprocess.Popen(command, cwd=desk.folder, env=desk.env, stdout=subprocess.PIPE, text=True) as gateway,
    ):
        try:
            url = gateway.stdout.readline().strip()
            asyncio.run(use_tools(url))
            with pytest.raises(ExceptionGroup):
                asyncio.run(use_tools(url[:-4]))
        finally:
            gateway.terminate()
    assert reached(desk) == CLAMPED


def test_the_example_agent_is_recorded_and_served_again_without_an_upstream(desk):
    configure(desk)
    replay = ["replay", EXAMPLE, "--agent", AGENT, "--limit", 4, "--concurrency", 2]
    method = desk.json(*replay, "--name", "first")["method"]
    assert (method["tool_calls"], method["shadow_writes"]["tool_call"]) == (8, 4)
    assert {(call["tool"], call["until"]) for call in reached(desk)} == {("search_logs", method["split"]["cut"])}
    first = desk.lines("runs", "decisions", "first")
    for decision in first:
        assert decision["tool_calls"][0]["arguments"]["host"] == decision["evidence"]["finding"]["entities"]["host"][0]
        assert decision["tool_calls"][0]["withheld"] == ["incident.comments", "incident.disposition"]

    (desk.folder / "probative.yaml").unlink()
    desk.run(*replay, "--tools-from", "first")
    again = desk.lines("runs", "decisions", "latest")
    assert [one["reasoning"] for one in again] == [one["reasoning"] for one in first]
    assert {one["tool_calls"][0]["handling"] for one in again} == {"recorded"} and len(reached(desk)) == 4


def test_a_misspelt_read_or_time_argument_is_refused(desk):
    for mistake in [{"reads": ["serach_logs"]}, {"time_arguments": ["untill"]}]:
        configure(desk, command=f"{sys.executable} {UPSTREAM} log", **mistake)
        assert next(iter(mistake.values()))[0] in desk.run("replay", EXAMPLE, "--agent", AGENT, status=2).stderr
