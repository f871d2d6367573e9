"""A support agent on LangGraph: `support_langgraph.py openinference|openllmetry|none PORT`."""

import sys

import support_desk
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

if sys.argv[1] == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    support_desk.export_spans()
    LangChainInstrumentor().instrument()
elif sys.argv[1] == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    support_desk.export_spans()
    LangchainInstrumentor().instrument()

agent = create_agent(
    ChatOpenAI(model="support"),
    tools=support_desk.TOOLS,
    system_prompt=support_desk.INSTRUCTIONS,
)


async def answer(question: str) -> str:
    state = await agent.ainvoke({"messages": [{"role": "user", "content": question}]})
    return str(state["messages"][-1].content)


support_desk.main(answer)
