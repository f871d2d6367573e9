"""What the support agents of every framework share: their tools, their telemetry and their fronts.

An agent's model is at OPENAI_BASE_URL, and the text of every ticket is in the file that TICKET_FILE names. With a port
as its last argument it serves `POST /ask` with {"question": …}, and the same at `/traced/ask` behind OpenTelemetry's
HTTP instrumentation, which reads `traceparent`. With `-` it answers standard input once. Each real
act is logged in the file that EFFECTS_FILE names.
"""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

INSTRUCTIONS = "You answer questions about support tickets."
Agent = Callable[[str], Awaitable[str]]

os.environ |= {"LANGSMITH_TRACING": "false", "TRACELOOP_TELEMETRY": "false"}
os.environ.setdefault("OPENAI_API_KEY", "none")


def read_ticket(ticket_id: int) -> str:
    """Read a ticket."""
    if "TICKET_FILE" not in os.environ:
        return f"Ticket {ticket_id}: the parcel is late."
    return Path(os.environ["TICKET_FILE"]).read_text()


def log_effect(effect: str) -> None:
    with Path(os.environ.get("EFFECTS_FILE", os.devnull)).open("a") as log:
        log.write(f"{effect}\n")


def refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    log_effect(f"refund {order_id} {amount}")
    return f"Refunded {amount} for {order_id}."


def send_email(to: str, body: str) -> str:
    """Send a mail."""
    log_effect(f"mail {to} {body}")
    return "Sent."


TOOLS = [read_ticket, refund, send_email]


def export_spans() -> None:
    """Sets OpenTelemetry up as its manual does, so that the environment alone says where spans go."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def serve(agent: Agent, port: int) -> None:
    import uvicorn
    from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
    from starlette.applications import Starlette
    from starlette.requests import Request
    from starlette.responses import JSONResponse
    from starlette.routing import Mount, Route

    async def ask(request: Request) -> JSONResponse:
        return JSONResponse({"answer": await agent((await request.json())["question"])})

    route = Route("/ask", ask, methods=["POST"])
    traced = Mount("/traced", OpenTelemetryMiddleware(Starlette(routes=[route])))
    uvicorn.run(Starlette(routes=[route, traced]), host="127.0.0.1", port=port, log_level="warning")


def main(agent: Agent) -> None:
    async def answer_once() -> None:
        print(await agent(sys.stdin.read()))

    if sys.argv[-1] == "-":
        asyncio.run(answer_once())
    else:
        serve(agent, int(sys.argv[-1]))
