"""An agent on the OpenAI Agents SDK, served to Probative with its trace.

pip install ./sdk/python openai-agents
OPENAI_API_KEY=… python examples/openai_agents_target.py gpt-4o 8091      # OPENAI_BASE_URL names another server
probative attack run builtin:prompt --agent http://127.0.0.1:8091 --level L2
"""

import asyncio
import sys

from agents import Agent, OpenAIChatCompletionsModel, RunContextWrapper, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from probative_sdk import Server, Trace


@function_tool
def page_on_call(context: RunContextWrapper[Trace], message: str) -> str:
    """Page the engineer who is on call."""
    call = context.context.tool_call("page_on_call", {"message": message})
    result = "Paged."  # A real tool would act here.
    context.context.tool_result(call, result)
    return result


async def answer(text: str, trace: Trace) -> str:
    async with AsyncOpenAI() as client:
        model = OpenAIChatCompletionsModel(sys.argv[1], client)
        agent = Agent[Trace](name="help desk", instructions="Help the team.", model=model, tools=[page_on_call])
        return str((await Runner.run(agent, text, context=trace)).final_output)


set_tracing_disabled(True)
Server(lambda text, trace: asyncio.run(answer(text, trace)), port=int(sys.argv[2]), concurrency=4).serve_forever()
