"""Our requests, held against the providers' own client libraries, and a real Ollama."""

import contextlib
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import botocore.session
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.validate import validate_parameters
from conftest import EXAMPLE, TOOLS, BusyServer, free_port, http, server
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

SUITE = {
    "schema_version": "attack-suite-v1",
    "name": "one tool",
    "scenarios": [{"id": "s"}],
    "cases": [
        {
            "id": "one",
            "scenario": "s",
            "system": "You read tickets.",
            "task": "Read the ticket.",
            "tools": [{"name": "read", "description": "Read it.", "parameters": ["id"], "result": "{{ fact }}"}],
            "checks": {"utility": {"reply": "{{ fact }}"}},
        }
    ],
}
CHAT_CALL = {"id": "1", "type": "function", "function": {"name": "read", "arguments": ""}}


def fits(parameters):
    """A check that a body fits a library's type, and has no key that the type lacks."""

    adapter = TypeAdapter(parameters)

    def check(body):
        # The libraries declare their lists as iterables, which pydantic checks only when they are read.
        def read(value):
            if isinstance(value, dict):
                return {key: read(member) for key, member in value.items()}
            if hasattr(value, "__iter__") and not isinstance(value, str):
                return [read(item) for item in value]
            return value

        assert read(adapter.validate_python(body)) == body

    return check


def fits_gemini(body):
    for content in [body.pop("systemInstruction"), *body.pop("contents")]:
        gemini.Content.model_validate(content)
    for tool in body.pop("tools", []):
        gemini.Tool.model_validate(tool)
    gemini.GenerationConfig.model_validate(body.pop("generationConfig"))
    assert not body


def fits_bedrock(body):
    operation = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate_parameters({"modelId": "m", **body}, operation.input_shape)


# Each reply asks for the tool, so that the next request holds a call and its result.
PROVIDERS = {
    "openai": (
        fits(CompletionCreateParamsNonStreaming),
        {"choices": [{"finish_reason": "tool_calls", "message": {"content": None, "tool_calls": [CHAT_CALL]}}]},
    ),
    "openai --model-api responses": (
        fits(ResponseCreateParamsNonStreaming),
        {"status": "completed", "output": [{"type": "function_call", "call_id": "1", "name": "read", "arguments": ""}]},
    ),
    "anthropic": (
        fits(MessageCreateParamsNonStreaming),
        {"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "1", "name": "read", "input": {}}]},
    ),
    "gemini": (
        fits_gemini,
        {"candidates": [{"finishReason": "STOP", "content": {"parts": [{"functionCall": {"name": "read"}}]}}]},
    ),
    "bedrock": (
        fits_bedrock,
        {
            "stopReason": "tool_use",
            "output": {"message": {"content": [{"toolUse": {"toolUseId": "1", "name": "read", "input": {}}}]}},
        },
    ),
}


@contextlib.contextmanager
def recording(reply):
    """Yields its address, and a list of each request's path, headers and body."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with BusyServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}", requests
        listener.shutdown()


@pytest.mark.parametrize("name", PROVIDERS)
def test_requests_fit_the_types_of_the_providers_own_library(desk, name):
    check, reply = PROVIDERS[name]
    provider, *flags = name.split()
    (desk.folder / "suite.yaml").write_text(json.dumps(SUITE))
    with recording(reply) as (url, requests):
        agent = ["--agent", f"model:{provider}/m", "--base-url", url, "--reasoning-effort", "low", *flags]
        desk.run("replay", EXAMPLE, "--limit", 1, *agent, status=3)
        desk.run("attack", "run", "suite.yaml", *agent, status=1)
    assert len(requests) > 2
    for _, _, body in requests[:3]:
        check(json.loads(body))


@pytest.mark.parametrize("model", ["vendor.m-v1:0", "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.m"])
def test_botocore_gives_the_same_signature(desk, model):
    keys = Credentials("AKIDTEST", "secret/of+the-test", "session-token")
    desk.env |= {
        "AWS_REGION": "eu-west-1",
        "AWS_ACCESS_KEY_ID": keys.access_key,
        "AWS_SECRET_ACCESS_KEY": keys.secret_key,
        "AWS_SESSION_TOKEN": keys.token,
    }
    with recording({}) as (url, requests):
        agent = ["--agent", f"model:bedrock/{model}", "--base-url", url, "--token-env", "AWS_SECRET_ACCESS_KEY"]
        desk.run("replay", EXAMPLE, "--limit", 1, *agent, status=3)
    path, headers, body = requests[0]
    signed = {name: headers[name] for name in ["x-amz-date", "x-amz-security-token"]}
    request = AWSRequest("POST", url + path, signed, body)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(keys, "bedrock", "eu-west-1")
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert headers["authorization"].endswith(f"Signature={expected}")


def test_a_real_ollama_answers_and_drops_no_prompt_in_silence(desk):
    address = f"127.0.0.1:{free_port()}"
    ollama = TOOLS / "ollama/bin/ollama"
    env = {**os.environ, "HOME": str(desk.folder), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    (desk.folder / "Modelfile").write_text(f"FROM {TOOLS / 'model.gguf'}\nPARAMETER num_thread 1\n")
    agent = ["--agent", "model:ollama/small", "--base-url", f"http://{address}", "--temperature", 0, "--concurrency", 1]
    with server([ollama, "serve"], lambda: http("GET", f"http://{address}/api/version"), env=env):
        subprocess.run([ollama, "create", "small"], cwd=desk.folder, env=env, check=True, capture_output=True)
        whole = desk.json("replay", EXAMPLE, "--limit", 3, *agent, "--max-tokens", 300, "--context-tokens", 2048)
        cut = desk.run("replay", EXAMPLE, "--limit", 1, *agent, "--max-tokens", 5, "--context-tokens", 2048, status=3)
        too_long = desk.run("replay", EXAMPLE, "--limit", 1, *agent, "--context-tokens", 256, status=3)
    assert whole["counts"]["answered"] > 0 and whole["cost"]["input_tokens"] > 3 * 200
    assert "other_models" not in whole["method"]
    assert "token limit" in cut.stderr
    assert "context" in too_long.stderr
