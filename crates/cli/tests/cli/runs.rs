//! Runs in the store: naming, listing, exporting, deleting, and sharing one store.

use serde_json::json;

use crate::support::*;

#[test]
fn runs_are_named_listed_exported_and_deleted() {
    let desk = Desk::with_history(20);
    desk.ok("replay history.csv --name first --output first.json");
    desk.fails(
        "replay history.csv --name first",
        2,
        &["named \"first\" already"],
    );
    assert_eq!(
        desk.ok("runs export first --format json"),
        desk.read("first.json")
    );
    let decisions = desk.lines("runs decisions first");
    assert_eq!(decisions.len(), 6);
    assert_eq!(decisions[0]["finding_id"], json!("F0014"));
    assert_eq!(decisions[0]["disposition_raw"], json!("true_positive"));
    assert_eq!(
        decisions[0]["evidence"]["finding"]["fields"],
        json!({"src": "10.0.0.1"})
    );
    desk.ok("runs delete first");
    assert_eq!(desk.json("runs list"), json!([]));
    desk.fails("runs export first", 2, &["no run \"first\""]);
}

#[test]
fn several_commands_share_one_new_store() {
    let desk = Desk::with_history(400);
    let children: Vec<_> = (0..4)
        .map(|_| {
            desk.command("replay history.csv --agent builtin:lookup -o /dev/null")
                .spawn()
                .unwrap()
        })
        .collect();
    for child in children {
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    assert_eq!(desk.json("runs list").as_array().unwrap().len(), 4);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&desk.path("store.db").metadata().unwrap()) & 0o777,
        0o600
    );
}
