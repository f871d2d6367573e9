"""A support agent on Pydantic AI, with its own instrumentation: `support_pydantic_ai.py PORT`."""

import support_desk
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

support_desk.export_spans()
Agent.instrument_all()
agent = Agent(
    OpenAIChatModel("support"),
    instructions=support_desk.INSTRUCTIONS,
    tools=support_desk.TOOLS,
)


async def answer(question: str) -> str:
    return (await agent.run(question)).output


support_desk.main(answer)
