"""Serve your agent to Probative. `python -m probative_sdk` serves a probe with synthetic answers."""

from ._server import Agent, Server, Triage
from ._trace import Trace

__all__ = ["Agent", "Server", "Trace", "Triage"]
