"""A scripted support agent on the A2A SDK. It serves version 1 under /v1 and 0.3 under /old."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Message, Part, SendMessageRequest, Task
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route

TOKEN = "a2a-t0ken"


class Desk(AgentExecutor):
    """The last word of a message says how it is answered. Each answer repeats the codes of its context."""

    def __init__(self) -> None:
        self.codes: dict[str | None, list[str]] = {}

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        text = context.get_user_input()
        codes = self.codes.setdefault(context.context_id, [])
        codes.extend(re.findall("code-[a-z]+", text))
        answer = "codes: " + " ".join(codes)
        manner = text.split()[-1]
        if manner == "message":
            await event_queue.enqueue_event(new_text_message(answer, context_id=context.context_id))
            return
        assert context.message is not None
        task = context.current_task
        if task is None:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        else:
            answer += " (same task)"
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        if manner == "ask":
            await updater.requires_input(updater.new_agent_message([Part(text="Which order?")]))
            return
        await updater.start_work()
        if manner == "slowly":
            await asyncio.sleep(0.3)
        await updater.add_artifact([Part(text=answer)])
        if manner == "forever":
            await asyncio.sleep(30)
        if manner == "fail":
            await updater.failed()
        else:
            await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


class Handler(DefaultRequestHandler):
    """Returns a slow task before it has ended, so that the client must poll."""

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Message | Task:
        params.configuration.return_immediately = params.message.parts[0].text.endswith(("slowly", "forever"))
        result: Message | Task = await super().on_message_send(params, context)
        return result


def card_of(url: str, version: str) -> AgentCard:
    interface = AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
    return AgentCard(
        name="desk",
        description="A desk.",
        version="1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(),
    )


def routes(origin: str) -> list[BaseRoute]:
    card = card_of(f"{origin}/v1/rpc", "1.0")
    handler = Handler(Desk(), InMemoryTaskStore(), card)
    old_card = {"name": "desk", "url": f"{origin}/old/rpc", "protocolVersion": "0.3.0"}
    old_routes = [
        Route("/.well-known/agent-card.json", lambda _: JSONResponse(old_card)),
        *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
    ]
    return [
        Mount("/v1", routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")]),
        Mount("/old", routes=old_routes),
        Mount("/moved", routes=create_agent_card_routes(card_of(origin.replace("127.0.0.1", "localhost"), "1.0"))),
    ]


async def require_token(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    if request.method == "POST" and request.headers.get("authorization") != f"Bearer {TOKEN}":
        return Response(status_code=401)
    return await call_next(request)


if __name__ == "__main__":
    port = int(sys.argv[1])
    middleware = [Middleware(BaseHTTPMiddleware, dispatch=require_token)]
    uvicorn.run(Starlette(routes=routes(f"http://127.0.0.1:{port}"), middleware=middleware), port=port)
