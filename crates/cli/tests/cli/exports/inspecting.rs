//! `probative inspect`, and the same through the API.

use serde_json::json;

use crate::support::*;

/// A file with no known column for its label or its close time, an unknown label, and dates that could be either way.
fn odd_file() -> String {
    let row = |n: usize| {
        format!(
            "{n},0{}/0{}/2026,{},ws{n}\n",
            n % 9 + 1,
            n % 4 + 1,
            ["TP", "FP", "meh"][n % 3]
        )
    };
    "id,Fertig,Urteil,host\n".to_owned() + &(0..30).map(row).collect::<String>()
}

#[test]
fn it_names_every_mend_at_once_and_stores_nothing() {
    let desk = Desk::new();
    desk.write("h.csv", odd_file());
    let text = desk.ok("inspect h.csv");
    let (_, ending) = text.split_once("To mend it").unwrap();
    for flag in [
        "--map closed_at=Fertig",
        "--map disposition=Urteil",
        "--time-format FORMAT",
        "--label meh=DISPOSITION",
    ] {
        assert!(ending.contains(flag), "{flag} in {text}");
    }
    assert_eq!(desk.json("runs list"), json!([]));

    let (_, profile) = ending.split_once("probative.yaml:\n").unwrap();
    desk.write(
        "ours.yaml",
        profile
            .replace("DISPOSITION", "benign")
            .replace("FORMAT", "'%d/%m/%Y'"),
    );
    desk.configure(json!({"profiles": {"ours": {"path": "ours.yaml"}}}));
    let text = desk.ok("inspect h.csv");
    assert!(
        text.contains("30 with a usable label") && text.ends_with("Nothing is unsettled.\n"),
        "{text}"
    );
}

#[test]
fn it_shows_each_column_and_the_finding_that_a_replay_sends() {
    let desk = Desk::with_history(10);
    let read = desk.json("inspect history.csv --hide src");
    assert_eq!(
        read["columns"][2],
        json!({
            "column": "disposition", "read_as": ["disposition"], "withheld": "the label", "hidden": false,
            "samples": ["true_positive", "false_positive", "benign_true_positive"],
        })
    );
    assert_eq!(
        read["columns"][4],
        json!({
            "column": "host", "read_as": ["host"], "withheld": null, "hidden": false,
            "samples": ["host-0", "host-1", "host-2"],
        })
    );
    assert_eq!(
        read["columns"][5],
        json!({
            "column": "src", "read_as": [], "withheld": "hidden with --hide", "hidden": true,
            "samples": ["10.0.0.1", "10.0.1.1", "10.0.2.1"],
        })
    );
    desk.ok("replay history.csv --hide src");
    let last = desk.lines("runs decisions latest").pop().unwrap();
    assert_eq!(read["example"], last["evidence"]["finding"]);
}

#[test]
fn the_preview_gives_the_same_even_when_it_refuses_the_file() {
    let connector = |path| json!({"type": "file", "path": path});
    let desk = Desk::with_history(10);
    desk.write("odd.csv", odd_file());
    desk.configure(
        json!({"connectors": {"good": connector("history.csv"), "odd": connector("odd.csv")}}),
    );
    let key = desk.key("default", &["connectors:write"]);
    let server = desk.serve();
    let preview = |status, name| {
        let body = json!({"connector_id": name});
        server.expect(
            status,
            &key,
            "POST /api/v1/evaluations/replay/preview",
            body,
        )
    };
    // A server gives no samples of a connector's withheld columns, which here are the close time and the label.
    let mut inspected = desk.json("inspect history.csv");
    for withheld in [1, 2] {
        inspected["columns"][withheld]["samples"] = json!([]);
    }
    assert_eq!(preview(200, "good")["inspection"], inspected);
    let unsettled = preview(422, "odd")["inspection"]["unsettled"].clone();
    assert_eq!(unsettled.as_array().unwrap().len(), 4);
    assert_eq!(
        unsettled[0]["mends"],
        json!([{"option": "map", "key": "closed_at", "value": "Fertig"}])
    );
    assert!(!unsettled.to_string().contains("--map"));
}

#[test]
fn a_column_whose_values_reach_the_agent_as_entities_is_not_called_withheld() {
    let desk = Desk::new();
    let incident = json!({
        "incident_id": "7", "creation_time": 1_772_438_400_000_u64, "resolved_timestamp": 1_772_445_600_000_u64,
        "status": "resolved_security_testing", "hosts": ["ws1"],
    });
    desk.write("h.json", json!([incident]).to_string());
    for (flags, is_given) in [("", true), ("--hide hosts", false), ("--hide host", false)] {
        let read = desk.json(&format!("inspect h.json --profile cortex-xdr {flags}"));
        let columns = read["columns"].as_array().unwrap();
        let hosts = columns.iter().find(|fate| fate["column"] == "hosts");
        assert_eq!(hosts.unwrap()["withheld"].is_null(), is_given, "{flags}");
        assert_eq!(
            read["example"].to_string().contains("ws1"),
            is_given,
            "{flags}"
        );
    }
}
