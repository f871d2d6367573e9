"""Synthetic exports that others shaped after real products, each read with no flag."""

import csv
import json

import pytest
from conftest import DATA

EXPORTS = DATA.parent / "cases" / "exports"


def replay(desk, name):
    """The report, and every finding after the first as the agent got it, by its id."""
    report = desk.json("replay", EXPORTS / name, "--train-fraction", 0.001, "--include-unlabeled")
    decisions = desk.lines("runs", "decisions", "latest")
    return report, {line["finding_id"]: line for line in decisions}


@pytest.mark.parametrize(
    ("name", "profile", "labelled", "still_open", "reopened"),
    [
        ("sentinel-newest-first.csv", "sentinel-incidents", 60, 0, 0),
        ("sentinel-one-open.csv", "sentinel-incidents", 59, 1, 0),
        ("sentinel-reopened.csv", "sentinel-incidents", 60, 0, 1),
        ("defender-portal.csv", "defender-portal", 57, 3, 0),
        ("splunk-notables.csv", "splunk-notables", 60, 0, 0),
        ("xsoar.json", "cortex-xsoar", 24, 0, 0),
        ("cortex-xdr.json", "cortex-xdr", 60, 0, 0),
        ("jira.csv", "jira", 60, 0, 0),
        ("sentinelone.csv", "sentinelone", 60, 0, 0),
        ("sentinelone.json", "sentinelone", 60, 0, 0),
        ("two-alerts-one-incident.csv", None, 4, 0, 0),
    ],
)
def test_each_export_is_read_whole(desk, name, profile, labelled, still_open, reopened):
    report = desk.json("replay", EXPORTS / name)
    source = report["method"]["source"]
    assert report["counts"]["findings_labelled"] == labelled
    assert (source["profile"], source["findings_open"], source["findings_reopened"]) == (profile, still_open, reopened)


@pytest.mark.parametrize(
    ("name", "finding_id", "shown", "withheld"),
    [
        ("sentinel-newest-first.csv", "1043", ['"severity": "Medium"'], ["6:14:42", "Informational", "Analyst"]),
        ("defender-portal.csv", "1002", ['"host": ["wks-07.corp.example"]', '"user": ["user1"]'], ["20:32", "a1@"]),
        ("xsoar.json", "1002", ['"title": "Sign-in', '"sourceip"', '"user": ["user1"]'], ["openDuration"]),
        ("cortex-xdr.json", "1005", ['"host"'], ["manual_severity", "modification_time"]),
        ("jira.csv", "SOC-1002", ['"title": "Sign-in', "Custom field (Source IP)"], ["8:32", "Analyst"]),
        ("two-alerts-one-incident.csv", "I2", ['"severity": "critical"', "cred-dump, login-fail"], []),
    ],
)
def test_the_agent_gets_the_alert_and_none_of_the_analysts_work(desk, name, finding_id, shown, withheld):
    _, decisions = replay(desk, name)
    finding = json.dumps(decisions[finding_id]["evidence"]["finding"])
    assert [text for text in shown if text not in finding] == []
    assert [text for text in withheld if text in finding] == []


def test_a_reopened_incident_has_its_latest_label(desk):
    _, decisions = replay(desk, "sentinel-reopened.csv")
    assert decisions["1050"]["disposition"] == "true_positive"


def test_a_notable_is_known_by_its_event_id_and_is_about_its_dest(desk):
    finding = desk.json("inspect", EXPORTS / "splunk-notables.csv")["example"]
    assert "@@notable@@" in finding["finding_id"]
    assert finding["entities"]["host"] == [finding["fields"]["dest"]]


def test_real_files_without_a_close_time_are_split_by_the_time_raised(desk):
    guide = desk.json("inspect", DATA / "guide" / "raw_sample.csv")
    assert (guide["labelled"], guide["unsettled"]) == (9685, [])
    assert not [entry for entry in guide["source"]["withheld"] if "close time" in entry["reason"]]
    wazuh = desk.json("inspect", min((DATA / "wazuh-llm").glob("*.jsonl")))
    assert wazuh["labelled"] == 178 and "_source.timestamp" in wazuh["source"]["approximate_close_times"]


def test_a_mapping_reaches_into_real_wazuh_alerts_that_are_held_in_a_cell(desk):
    lines = min((DATA / "wazuh-llm").glob("*.jsonl")).read_text().splitlines()
    path = desk.folder / "wazuh.csv"
    with path.open("w", newline="") as file:
        rows = ([row["id"], row["label"], json.dumps(row["alert"])] for row in map(json.loads, lines))
        csv.writer(file).writerows([["id", "label", "alert"], *rows])
    inside = ["created_at=alert._source.timestamp", "host=alert._source.agent.name", "rule_id=alert._source.rule.id"]
    read = desk.json("inspect", path, *(word for mapping in inside for word in ("--map", mapping)))
    assert (read["labelled"], read["unsettled"]) == (178, [])
    assert read["example"]["entities"]["host"] and read["example"]["rule_id"]
