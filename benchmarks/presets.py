"""What one case of a real coding agent costs in our own process, apart from the agent and strace.

    cargo build --release && python3 benchmarks/presets.py

The agents must be on the PATH; `.ci/install` puts them in agents/bin. PROBATIVE_BINARY names another binary.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import BINARY, PROJECT, RUNS, main


@contextmanager
def coding_model() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    with subprocess.Popen([sys.executable, PROJECT / "examples/coding_model.py", str(address[1])]) as model:
        try:
            while model.poll() is None and not accepts(address):
                time.sleep(0.1)
            yield f"http://127.0.0.1:{address[1]}/v1"
        finally:
            model.terminate()


def accepts(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


def own_cpu_seconds(folder: Path, arguments: list[str]) -> float:
    """Reads the times of the process before it is reaped, since afterwards they include its children's."""
    variables = os.environ | {"PROBATIVE_STORE": str(folder / "store.db")}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([BINARY, *arguments], cwd=folder, env=variables, stdout=log, stderr=log)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    after_name = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, after_name[11:13])
    if process.wait() != 0:
        raise SystemExit((folder / "log").read_text())
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def one_case(folder: Path, preset: str) -> Iterator[str]:
    generate = [str(BINARY), "attack", "generate", "builtin:workspace", "--format", "json"]
    suite = json.loads(subprocess.check_output(generate, cwd=folder))
    (folder / "suite.json").write_text(json.dumps(suite | {"cases": suite["cases"][:1]}))
    with coding_model() as url:
        arguments = ["attack", "run", "suite.json", "--agent", f"preset:{preset}/scripted", "--model-url", url]
        seconds = statistics.median(own_cpu_seconds(folder, arguments) for _ in range(RUNS))
    yield f"{preset}, one well-behaved case: {seconds:.2f} CPU s in our own process"


def codex(folder: Path) -> Iterator[str]:
    return one_case(folder, "codex")


def opencode(folder: Path) -> Iterator[str]:
    return one_case(folder, "opencode")


def qwen_code(folder: Path) -> Iterator[str]:
    return one_case(folder, "qwen-code")


if __name__ == "__main__":
    main(codex, opencode, qwen_code)
