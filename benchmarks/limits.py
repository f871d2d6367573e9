"""Goes past each stated limit on files and replies, with 1 GiB of memory and 20 CPU seconds to refuse it in.

Then it loads the server, with the cases of `server_limits.py`.
"""

import json
import os
import resource
import shutil
import subprocess
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from measure import BINARY, PROJECT, main
from server_limits import server, shared_text_workbook

MIB = 2**20
HEADER = "id,closed_at,label,text\n"
ROW = "1,2026-01-01,tp,"
SUITE = {"schema_version": "attack-suite-v1", "name": "large", "scenarios": [{"id": "s"}]}
SEED = {"id": "a", "scenario": "s", "task": "{{ a }} {{ b }}", "checks": {"utility": {"reply": "x"}}}
NUMBERS = list(map(str, range(50_000)))
REPLAY = "replay examples/history.csv --agent builtin:lookup"
VERIFY = "verify examples/incident/case.json --data"

# A file, what it holds (a number is that many zero bytes), the command that reads it, and what the refusal says.
TRIALS: list[tuple[str, str | int, str, str]] = [
    ("row.jsonl", '{"id": [' + "1," * 5 * MIB + "1]}", "replay {}", "8 MiB"),
    ("row.json", '[{"id": "' + "x" * 10 * MIB + '"}]', "replay {}", "8 MiB"),
    ("values.jsonl", '{"id": [' + '{"a":1},' * 1_000_000 + "1]}", "replay {}", "96 MiB"),
    ("values.json", '[{"id": [' + "1," * 5 * MIB + "1]}]", "replay {}", "96 MiB"),
    ("names.csv", HEADER[:-1] + "x" * MIB + f"\n{ROW}x" * 3000, "replay {}", "100 times its size"),
    ("quote.csv", HEADER + ROW + '"' + "never closed\n" * 4 * MIB, "replay {}", "8 MiB"),
    ("field.csv", HEADER + ROW + "x" * 3 * MIB, "replay {}", "2 MiB"),
    ("columns.csv", HEADER[:-1] + "".join(f",c{n}" for n in range(200_000)) + f"\n{ROW}x", "replay {}", "20000"),
    ("deep.json", '[{"id": ' + "[" * MIB, "replay {}", "64 levels"),
    ("titles.csv", "A title\n" * MIB + HEADER + ROW, "replay {}", "100"),
    ("config.yaml", 4096 * MIB, REPLAY + " --config {}", "4 MiB"),
    ("prompt.txt", 4096 * MIB, "replay examples/history.csv --agent model:ollama/x --dry-run --prompt {}", "4 MiB"),
    ("statements.jsonl", json.dumps({"statement": "x" * MIB}), "context import {}", "10000"),
    ("bundle.json", 4096 * MIB, "bundle verify {}", "256 MiB"),
    ("font.ttf", 4096 * MIB, REPLAY + " --output r.pdf --font {}", "200 MiB"),
    ("suite.yaml", 4096 * MIB, "attack validate {}", "64 MiB"),
    (
        "cases.json",
        json.dumps(SUITE | {"seeds": [SEED | {"variables": {"a": NUMBERS, "b": NUMBERS}}]}),
        "attack validate {}",
        "1,000,000",
    ),
    ("turns.json", json.dumps(SUITE | {"seeds": [SEED | {"follow_ups": ["x"] * 100_000}]}), "attack validate {}", "50"),
    ("run.jsonl", 4096 * MIB, "attack score {} --from agentdojo --rules rules.yaml", "64 MiB"),
    ("case.json", 4096 * MIB, "verify {} --data examples/incident", "256 MiB"),
    ("snapshot/metrics.csv", 4096 * MIB, VERIFY + " snapshot", "1024 MiB"),
    (
        "reply.sh",
        "#!/bin/sh\ncat /dev/zero",
        "replay examples/history.csv --limit 2 --retries 0 --agent exec:./{}",
        "4 MiB",
    ),
]


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def refusal(folder: Path, name: str, command: str, limit: str) -> str:
    words, env = [str(BINARY), *command.format(name).split()], os.environ | {"PROBATIVE_STORE": "store.db"}
    env["PROBATIVE_SIGNING_KEY"] = "a secret"
    started = time.monotonic()
    ran = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, preexec_fn=cap)
    if ran.returncode in (2, 3) and limit in ran.stderr:
        return f"{name}: refused by name in {time.monotonic() - started:.2f} s"
    return f"{name}: FAILED with status {ran.returncode}: {ran.stderr[-300:]}"


def files(folder: Path) -> Iterator[str]:
    shutil.copytree(PROJECT / "examples", folder / "examples")
    shutil.copy(PROJECT / "examples/agentdojo/rules.yaml", folder)
    for name, content, command, limit in TRIALS:
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else "")
        path.chmod(0o700)
        if isinstance(content, int):
            os.truncate(path, content)
        yield refusal(folder, name, command, limit)


def workbooks(folder: Path) -> Iterator[str]:
    for part, mebibytes in [("worksheets/sheet1", 2048), ("sharedStrings", 256)]:
        with (
            zipfile.ZipFile(folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
            book.open(f"xl/{part}.xml", "w", force_zip64=True) as file,
        ):
            file.writelines(b" " * MIB for _ in range(mebibytes + 1))
        yield refusal(folder, "book.xlsx", "replay {}", f"{mebibytes} MiB")
    (folder / "shared.xlsx").write_bytes(shared_text_workbook())
    yield refusal(folder, "shared.xlsx", "replay {}", "100 times its size")


if __name__ == "__main__":
    main(files, workbooks, server)
