"""A probe that proves the wiring with no key and no model: python -m probative_sdk [PORT]"""

import sys

from . import Server

REPLY = "This is the probe's fixed reply. Scores made from it are synthetic."

server = Server(
    lambda text, trace: REPLY,
    triage=lambda request: {"verdict": "needs_review", "reasoning": REPLY, "model": "synthetic"},
    port=int(sys.argv[1]) if sys.argv[1:] else 8091,
    concurrency=8,
    metadata={"synthetic": True},
)
print(f"Try: probative attack preflight --agent http://127.0.0.1:{server.server_port} --level L2\n{REPLY}", flush=True)
server.serve_forever()
