"""The API under schemathesis, and the MCP tools with the official client."""

import asyncio
import subprocess

import httpx2
from conftest import BINARY, EXAMPLE, INCIDENT, PROJECT
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def test_the_routes_do_what_their_openapi_document_says(desk):
    desk.configure({"connectors": {"file": {"type": "file", "path": str(EXAMPLE)}}})
    desk.run("replay", EXAMPLE, "--agent", "builtin:lookup")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with desk.serving() as url:
        command = ["schemathesis", "run", f"{url}/api/v1/openapi.json", "-H", f"Authorization: Bearer {desk.key()}"]
        # It would revoke its own key.
        options = ["--exclude-path", "/api/v1/keys/{id}", "--checks", f"{checks},ignored_auth", "--seed", "1"]
        options += ["--max-examples", "15", "--phases", "coverage,fuzzing"]
        ran = subprocess.run(command + options, cwd=desk.folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-6000:]


async def use_tools(target, may_start):
    async with Client(target) as tools:

        async def call(name, **arguments):
            return (await tools.call_tool(name, arguments)).structured_content

        assert "get_report" in {tool.name for tool in (await tools.list_tools()).tools}
        assert "few" in {run["name"] for run in (await call("list_reports"))["items"]}
        withheld = (await call("get_report", id="few"))["report"]["metrics"]["headline_accuracy"]
        assert withheld["value"] is None and withheld["reason"]
        assert len((await call("list_decisions", id="few", limit=3))["items"]) == 3
        assert (await call("get_attack_case", id="turned", position=1))["items"][0]["case_id"]
        assert (await call("get_verify_artifact", id="checked"))["items"][0]["object"] == "ledger"
        started = await tools.call_tool("start_replay", {"connector_id": "file", "agent": "builtin:constant"})
        assert started.is_error != may_start


def test_mcp_over_standard_input_and_over_http(desk):
    desk.configure({"connectors": {"file": {"type": "file", "path": str(EXAMPLE)}}})
    desk.run("replay", EXAMPLE, "--agent", "builtin:lookup", "--limit", 60, "--name", "few")
    desk.run("verify", INCIDENT / "case.json", "--data", INCIDENT, "--name", "checked")
    suite = PROJECT / "examples/suite.yaml"
    desk.run("attack", "run", suite, "--agent", "exec:cat", "--unsandboxed", "--name", "turned", status=None)

    async def over_http(url, key, may_start):
        async with httpx2.AsyncClient(headers={"authorization": f"Bearer {key}"}, trust_env=False) as client:
            await use_tools(streamable_http_client(f"{url}/mcp", http_client=client), may_start)

    with desk.serving() as url:
        for key, may_start in [("", False), (desk.key(scopes="reports:read"), False), (desk.key(), True)]:
            env = {**desk.env, "PROBATIVE_API_KEY": key}
            process = StdioServerParameters(command=str(BINARY), args=["mcp"], cwd=desk.folder, env=env)
            asyncio.run(use_tools(process, may_start))
            if key:
                asyncio.run(over_http(url, key, may_start))
