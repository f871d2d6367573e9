"""Scores `verify` on the injected faults of three real systems. The binary never sees which service was at fault.

Each fault gets three first conclusions: one blames the right service, one a neighbour in the graph, and one calls it a
false alarm. The first two make the main figures, so half are right to begin with.
"""

import argparse
import csv
import itertools
import json
import os
import random
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import nezha
from measure import BINARY, DATA

SYSTEMS = {"Train-Ticket": "nezha-trainticket", "Online Boutique": "nezha-boutique", "PetShop": "petshop"}
COLUMNS = ["Right at the end", "Broken", "Wrongly upheld", "Faults dismissed", "Overturns right", "Right from 0.7"]
# A result that does harm costs so many that mend, when settings are chosen.
COST_OF_HARM = 3


@dataclass(frozen=True)
class Settings:
    """The two thresholds of crates/verify/src/cause/verdict.rs."""

    to_take_the_blame: float
    lead: float


SHIPPED = Settings(0.5, 1.5)
BENEFIT_OF_THE_BLAME = 0.1
GRID = [Settings(*pair) for pair in itertools.product([0.7, 0.6, 0.5, 0.4, 0.3], [3.0, 2.0, 1.5, 1.25, 1.0])]


@dataclass(frozen=True)
class Result:
    kind: str
    truth: str
    first: str | None
    # The service that a decided result blames.
    blamed: str | None
    is_decided: bool
    artifact: dict[str, Any]

    @property
    def is_right(self) -> bool:
        return (self.blamed if self.is_decided else self.first) == self.truth

    @property
    def is_upheld(self) -> bool:
        return self.is_decided and self.blamed == self.first


def unpack(system: str, work: Path) -> Path:
    folder = work / SYSTEMS[system]
    if not (folder / "truth.json").exists():
        if system == "Train-Ticket":
            nezha.convert(folder)
        else:
            with tarfile.open(DATA / "faults" / f"{folder.name}.tar.xz") as archive:
                archive.extractall(work, filter="data")
    return folder


def neighbour_of(fault: dict[str, Any], snapshot: Path) -> str:
    with (snapshot / "dependencies.csv").open() as file:
        calls = [{row["caller"], row["callee"]} for row in csv.DictReader(file)]
    neighbours = {name for call in calls if fault["service"] in call for name in call} - {fault["service"]}
    return random.Random(fault["id"]).choice(sorted(neighbours))


def case_of(alert: dict[str, Any], blamed: str | None) -> dict[str, Any]:
    if blamed is None:
        return {"alert": alert, "conclusion": {"summary": "A false alarm.", "category": "false_alarm"}}
    category = "application" if blamed == alert["object"] else "dependency"
    conclusion = {"summary": f"Probably {blamed}.", "object": blamed, "category": category, "confidence": 0.5}
    return {"alert": alert, "conclusion": conclusion}


def verify(options: argparse.Namespace, fault: dict[str, Any], snapshot: Path) -> list[Result]:
    window = fault["alert"]["window"]
    start = datetime.fromisoformat(window["start"]) + timedelta(seconds=options.late)
    alert = {**fault["alert"], "window": {**window, "start": start.isoformat()}}
    firsts = {"right": fault["service"], "neighbour": neighbour_of(fault, snapshot), "false alarm": None}
    cases = json.dumps([case_of(alert, blamed) for blamed in firsts.values()])
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        data.mkdir()
        for path in snapshot.iterdir():
            if path.stem not in options.without:
                (data / path.name).symlink_to(path.resolve())
        command = [options.binary, "verify", "-", "-q", "--data", data, "--format", "json"]
        env = {**os.environ, "PROBATIVE_STORE": f"{scratch}/store.db"}
        report = json.loads(subprocess.check_output(command, input=cases, text=True, env=env, cwd=scratch))
    return [
        Result(kind, fault["service"], first, artifact["object"], artifact["status"] == "complete", artifact)
        for (kind, first), artifact in zip(firsts.items(), report["artifacts"], strict=True)
    ]


def measure(options: argparse.Namespace, folder: Path) -> list[Result]:
    faults = [fault for fault in json.loads((folder / "truth.json").read_text()) if fault["service"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        batches = pool.map(lambda fault: verify(options, fault, folder / "snapshots" / fault["id"]), faults)
        return [result for batch in batches for result in batch]


def decided_under(settings: Settings, result: Result) -> Result:
    """What other thresholds would make of the same candidates and tests."""
    if result.first is None:
        return result
    candidates = result.artifact["candidates"]
    if not candidates:
        return replace(result, is_decided=False)
    leader = candidates[0]
    needed = settings.to_take_the_blame - (BENEFIT_OF_THE_BLAME if leader["service"] == result.first else 0)
    leads = len(candidates) == 1 or 1 - candidates[1]["score"] >= settings.lead * (1 - leader["score"])
    is_blocked = any(
        question.get("test") == "blamed_accounted_for" and question["state"] == "refuted"
        for question in result.artifact["questions"]
    )
    is_decided = leader["score"] >= needed and leads and not is_blocked
    return replace(result, blamed=leader["service"] if is_decided else result.first, is_decided=is_decided)


def counts(results: Sequence[Result]) -> list[tuple[int, int]]:
    """The hits and the cases of each column."""
    right, wrong, denied = ([r for r in results if r.kind == kind] for kind in ["right", "neighbour", "false alarm"])
    decided = [r for r in right + wrong if r.is_decided]
    columns = [
        [r.is_right for r in right + wrong],
        [not r.is_right for r in right],
        [r.is_upheld for r in wrong],
        [r.is_upheld for r in denied],
        [r.is_right for r in decided if not r.is_upheld],
        [r.is_right for r in decided if r.artifact["confidence"] >= 0.7],
    ]
    return [(sum(column), len(column)) for column in columns]


def table(first_heading: str, rows: dict[str, list[tuple[int, int]]], columns: int) -> Iterator[str]:
    yield "| " + " | ".join([first_heading, *COLUMNS[:columns]]) + " |"
    yield "|---" * (columns + 1) + "|"
    for name, figures in rows.items():
        cells = [f"{hits} of {cases}" for hits, cases in figures[:columns]]
        cells[0] += f" ({figures[0][0] / figures[0][1]:.0%})"
        yield "| " + " | ".join([name, *cells]) + " |"
    yield ""


def worth(settings: Settings, results: Sequence[Result]) -> float:
    (right, cases), (broken, _), (upheld, _), *_ = counts([decided_under(settings, r) for r in results])
    return (right - COST_OF_HARM * (broken + upheld)) / cases


def held_out(by_system: dict[str, list[Result]]) -> dict[str, list[tuple[int, int]]]:
    """Each system under the settings that suit the other two best. Of settings that tie, the strictest is taken."""
    rows = {}
    for system, results in by_system.items():
        if counts([decided_under(SHIPPED, r) for r in results]) != counts(results):
            raise SystemExit("decided_under and SHIPPED no longer agree with the binary")
        others = [own for name, own in by_system.items() if name != system]
        worths = {settings: sum(worth(settings, own) for own in others) for settings in GRID}
        best = max(worths, key=worths.__getitem__)
        name = f"{system}, at {best.to_take_the_blame} and {best.lead}"
        rows[name] = counts([decided_under(best, r) for r in results])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=BINARY, type=os.path.abspath)
    parser.add_argument("--work", type=Path, help="keep the unpacked data in this folder")
    parser.add_argument("--without", action="append", default=[], help="leave out a table, such as spans")
    parser.add_argument("--late", type=int, default=0, help="each alert's window starts so many seconds late")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        by_system = {system: measure(options, unpack(system, work)) for system in SYSTEMS}
    print(*table("System", {system: counts(own) for system, own in by_system.items()}, len(COLUMNS)), sep="\n")
    print(*table("Held out", held_out(by_system), 3), sep="\n")


if __name__ == "__main__":
    main()
