"""A support agent on the OpenAI Agents SDK, which streams from Responses: `support_openai_agents.py PORT`."""

import support_desk
from agents import Agent, Runner, function_tool, set_tracing_disabled

set_tracing_disabled(True)
tools = [function_tool(tool) for tool in support_desk.TOOLS]
agent = Agent(name="support", model="support", instructions=support_desk.INSTRUCTIONS, tools=tools)


async def answer(question: str) -> str:
    run = Runner.run_streamed(agent, question)
    async for _ in run.stream_events():
        pass
    return str(run.final_output)


support_desk.main(answer)
