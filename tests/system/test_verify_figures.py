"""`verify` on the faults of three real systems must do as well as docs/figures.md says."""

import re
import subprocess
import sys

from conftest import BINARY, PROJECT

# For each column of the table, whether a higher share is better.
IS_GOOD = [True, False, False, False, True, True]


def shares(text, system):
    row = next(line for line in text.splitlines() if line.startswith(f"| {system} |"))
    return [int(hits) / max(int(cases), 1) for hits, cases in re.findall(r"(\d+) of (\d+)", row)]


def test_no_system_falls_below_its_published_figures():
    command = [sys.executable, PROJECT / "benchmarks/faults.py", "--binary", BINARY]
    measured = subprocess.check_output(command, text=True)
    published = (PROJECT / "docs/figures.md").read_text()
    for system in ["Train-Ticket", "Online Boutique", "PetShop"]:
        for now, promised, is_good in zip(shares(measured, system), shares(published, system), IS_GOOD, strict=True):
            assert now >= promised if is_good else now <= promised, measured
