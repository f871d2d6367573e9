//! The answer is found by its values, whatever its field is called.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{field_names, inspect, label, open_for, raised, with_columns, withheld};
use crate::support::*;

/// Each way of planting a part of the answer in the alert of some number.
const PLANTS: [fn(usize) -> String; 10] = [
    |n| label(n).to_owned(),
    |n| format!("code-{}", label(n).as_bytes()[0]),
    |n| open_for(n).to_string(),
    |n| (open_for(n) / 60).to_string(),
    |n| format!("{:.1}", open_for(n) as f64 / 3600.0),
    |n| format!("{}h {}m", open_for(n) / 3600, open_for(n) % 3600 / 60),
    |n| ((raised(n) + open_for(n)) * 1000).to_string(),
    |n| iso(raised(n) + open_for(n) + 90 * 86_400),
    |n| iso(raised(n) + open_for(n) + n as i64 * 40),
    |n| {
        format!(
            "state set at {} in the console",
            iso(raised(n) + open_for(n))
        )
    },
];

fn figures(desk: &Desk, file: &str) -> Value {
    let report = desk.json(&format!(
        "replay {file} --agent builtin:lookup --resamples 20"
    ));
    let decisions = desk.lines("runs decisions latest");
    let findings: Vec<_> = decisions
        .iter()
        .map(|line| &line["evidence"]["finding"])
        .collect();
    json!([
        report["counts"],
        report["metrics"],
        report["method"]["split"],
        findings
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(16), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn shuffling_open_rows_and_planted_answers_change_neither_the_figures_nor_what_the_agent_sees(
        names in proptest::collection::btree_set("x[a-z]{5,9}", PLANTS.len()),
        order in Just(Vec::from_iter(0..70)).prop_shuffle(),
    ) {
        let desk = Desk::new();
        desk.write("clean.csv", with_columns("events", |n| (n % 5 + 1).to_string()));
        let names = Vec::from_iter(names);
        let cells = |n| format!("{},{}", n % 5 + 1, PLANTS.map(|plant| plant(n)).join(","));
        let planted = with_columns(&format!("events,{}", names.join(",")), cells);
        let (header, rows) = planted.split_once('\n').unwrap();
        let mut rows: Vec<String> = rows.lines().map(str::to_owned).collect();
        rows.extend((0..10).map(|n| format!("O{n},{},-,,R1,2", iso(raised(n)))));
        let shuffled: Vec<&str> = order.iter().map(|at| rows[*at].as_str()).collect();
        desk.write("messy.csv", format!("{header}\n{}", shuffled.join("\n")));

        prop_assert_eq!(figures(&desk, "messy.csv"), figures(&desk, "clean.csv"));
        let read = desk.json("inspect messy.csv");
        for name in &names {
            prop_assert!(withheld(&read).contains(&name.as_str()), "{name}");
        }
    }
}

#[test]
fn counts_and_times_that_were_known_at_the_start_stay() {
    let cells = |n: usize| {
        let seen = iso(raised(n) - 60 * (n as i64 % 50));
        format!(
            "{},{},{seen},{}",
            n % 4 + 1,
            1000 + n * 37 % 900,
            iso(raised(n) + 86_400)
        )
    };
    let read = inspect("h.csv", &with_columns("alerts,bytes,seen,due", cells));
    assert_eq!(
        field_names(&read["example"]),
        ["alerts", "bytes", "seen", "due"]
    );
}

#[test]
fn a_field_that_names_the_analysts_is_withheld_and_one_that_names_the_suspect_is_not() {
    let cells = |n: usize| {
        format!(
            "Analyst {0},analyst.{1}@example.com,person{n}",
            n % 2,
            n % 5 % 2
        )
    };
    let read = inspect("h.csv", &with_columns("Assignee,zz,target", cells));
    assert_eq!(field_names(&read["example"]), ["target"]);
}

#[test]
fn a_note_with_a_reference_number_is_warned_of_in_the_summary() {
    let note = |n: usize| {
        let words = if label(n) == "TP" {
            "handed to response"
        } else {
            "nothing to do"
        };
        format!("{words} see INC{}", 40_000 + n * 13)
    };
    let desk = Desk::new();
    desk.write(
        "h.csv",
        with_columns("detail,command", |n| {
            format!("{},tool {}", note(n), ["a", "b"][n % 2])
        }),
    );
    let report = desk.ok("replay h.csv --agent builtin:lookup");
    let (summary, _) = report.split_once("\n## ").unwrap();
    assert!(
        summary.contains("alone predicts the label") && summary.contains("--hide detail"),
        "{summary}"
    );
    assert!(!summary.contains("--hide command"));
    assert!(
        !desk
            .ok("replay h.csv --agent builtin:lookup --hide detail")
            .contains("alone predicts")
    );
}

#[test]
fn the_field_at_fault_is_withheld_and_not_its_parent() {
    let record = |n: usize| {
        json!({
            "id": n, "closed_at": iso(raised(n)), "label": label(n),
            "customFields": {"sourceip": "192.0.2.1", "closingnotes": "done", "q7": label(n)},
            "extra": [{"name": "zone", "value": "dmz"}, {"name": "q8", "value": label(n)}],
        })
    };
    let read = inspect(
        "h.json",
        &json!((0..30).map(record).collect::<Vec<_>>()).to_string(),
    );
    let expected = json!({"customFields": {"sourceip": "192.0.2.1"}, "extra": [{"name": "zone", "value": "dmz"}]});
    assert_eq!(read["example"]["fields"], expected);
}
