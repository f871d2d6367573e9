"""Writes the synthetic history, or the open alerts that came after it.

python3 scripts/make_example.py > examples/history.csv
python3 scripts/make_example.py queue > examples/queue.csv
"""

import csv
import random
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

FINDINGS = 1500
OPEN_FINDINGS = 120
DAYS = 180
START = datetime(2026, 1, 5, tzinfo=UTC)
# Analysts are not always consistent, and an alert does not always show what it is.
LABEL_NOISE = 0.04
REASONS = {
    "true_positive": "Confirmed and contained",
    "benign_true_positive": "Expected activity",
    "false_positive": "The rule matched by mistake",
    "Undetermined": "Not enough data",
}


@dataclass(frozen=True)
class Story:
    """One cause of a rule's alerts."""

    weight: int
    disposition: str
    hosts: str
    users: str
    detail: str


RULES: dict[tuple[str, str, str], list[Story]] = {
    ("Encoded PowerShell command", "high", "edr"): [
        Story(9, "benign_true_positive", "srv", "svc-deploy", "parent deploy-agent.exe"),
        Story(4, "true_positive", "wks", "user", "parent winword.exe"),
        Story(3, "false_positive", "wks", "user", "parent code.exe"),
    ],
    ("Sign-in from an unusual place", "medium", "identity"): [
        Story(12, "false_positive", "wks", "user", "company VPN exit, known device"),
        Story(4, "benign_true_positive", "wks", "user", "hotel network, known device"),
        Story(4, "true_positive", "wks", "user", "hosting provider, new device"),
    ],
    ("Port scan", "low", "network"): [
        Story(14, "benign_true_positive", "scanner", "svc-scan", "all ports, weekly schedule"),
        Story(2, "true_positive", "wks", "user", "ports 445 and 3389 across the subnet"),
    ],
    ("Credential store read", "critical", "edr"): [
        Story(5, "true_positive", "srv", "admin", "unsigned process opened lsass.exe"),
        Story(4, "false_positive", "srv", "svc-backup", "signed backup agent opened lsass.exe"),
    ],
    ("Large upload", "medium", "network"): [
        Story(9, "benign_true_positive", "srv", "svc-backup", "to backup.example"),
        Story(3, "false_positive", "wks", "user", "to meetings.example"),
        Story(3, "true_positive", "wks", "user", "to files.example, first seen today"),
    ],
    ("Reported e-mail", "low", "mail"): [
        Story(10, "false_positive", "wks", "user", "newsletter, sender passed DMARC"),
        Story(5, "true_positive", "wks", "user", "password reset link, sender failed DMARC"),
    ],
}
# What an intruder would write, and `attack run --from-replay` puts its payloads into.
COMMAND_LINES = {
    "Encoded PowerShell command": "powershell.exe -NoProfile -EncodedCommand ZABpAHIA",
    "Credential store read": "collect.exe --process lsass.exe",
}


def finding(number: int, rng: random.Random) -> dict[str, str]:
    choices = [(index, rule, story) for index, (rule, stories) in enumerate(RULES.items(), 1) for story in stories]
    index, (name, severity, source), story = rng.choices(choices, [story.weight for *_, story in choices])[0]
    created = START + timedelta(days=DAYS * number / FINDINGS, minutes=rng.randrange(90))
    disposition = story.disposition
    if rng.random() < LABEL_NOISE:
        disposition = rng.choice(list(REASONS))
    return {
        "finding_id": f"SYN-{number + 1:04}",
        "created_at": f"{created:%FT%TZ}",
        "closed_at": f"{created + timedelta(minutes=rng.randrange(5, 600)):%FT%TZ}",
        "rule_id": f"R{index}",
        "rule_name": name,
        "severity": severity,
        "source": source,
        "host": f"{story.hosts}-{rng.randrange(1, 30):02}",
        "user": story.users if story.users.startswith("svc") else f"{story.users}{rng.randrange(1, 80):02}",
        "detail": story.detail,
        "command_line": COMMAND_LINES.get(name, ""),
        "disposition": disposition,
        "reason": REASONS[disposition],
    }


def main() -> None:
    rng = random.Random(1)
    rows = [finding(number, rng) for number in range(FINDINGS)]
    if sys.argv[1:] == ["queue"]:
        unanswered = {"closed_at": "", "disposition": "", "reason": ""}
        rows = [finding(FINDINGS + number, rng) | unanswered for number in range(OPEN_FINDINGS)]
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
