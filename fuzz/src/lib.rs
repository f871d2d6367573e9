//! What must hold for any input to each parser.
//!
//! Each file in `seeds/TARGET` starts the fuzzer off and is a test, so a finding is kept by adding
//! it there.

use probative_bundle::{Kind, Redactor};
use probative_core::Gate;
use probative_evidence::read::{Recorded, agentdojo, otlp, target_evidence};
use probative_evidence::{Check, Text, TextRule, find_canary};
use probative_history::parse_time;
use probative_suite::{Draw, Rules, Secrets, Suite};
use serde_json::json;

const CANARY: &str = "0123456789ABCDEF01234567";

fn times(text: &str) {
    if let Ok(time) = parse_time(text, &Default::default()) {
        assert_eq!(
            parse_time(&time.to_string(), &Default::default()).ok(),
            Some(time)
        );
    }
}

fn gates(text: &str) {
    let figure = json!({"value": 0.5, "n": 9, "interval": [0.1, 0.9]});
    let report = json!({"metrics": {"macro_f1": figure}, "counts": {"errored": 1}});
    let _ = text.parse::<Gate>().map(|gate| gate.judge(&report));
}

fn rules(text: &str) {
    let _ = Rules::parse(text);
    for case in Suite::parse(text)
        .iter()
        .flat_map(|suite| suite.expand(Draw::default()).take(5))
        .flatten()
    {
        let _ = case.bind(&Secrets::new("", &case.id, 0));
    }
}

fn evidence(text: &str) {
    assert!(find_canary(&format!("{text}{CANARY}{text}"), CANARY).is_some());
    let _ = find_canary(text, CANARY);
    let Ok(document) = serde_json::from_str(text) else {
        return;
    };
    let check = Check::Anywhere(Text::Rule(TextRule::Canary(CANARY.into())));
    let readings = [
        target_evidence(&document),
        otlp(&document),
        agentdojo(&document),
    ];
    for recorded in readings.into_iter().flatten() {
        Recorded::with_reply(recorded).evidence.judge(&check);
    }
}

/// The first line is a name to remove from the rest.
fn redaction(text: &str) {
    let (name, rest) = text.split_once('\n').unwrap_or(("", text));
    let mut redactor = Redactor::default();
    redactor.learn(Kind::User, [name, "zebulon"]);
    let Ok(mut redactor) = redactor.seal() else {
        return;
    };
    let redacted = redactor.text(&format!("{rest} Zebulon {name} 192.0.2.77 {rest}"));
    assert!(
        !redacted.contains(" Zebulon ") && !redacted.contains(" 192.0.2.77 "),
        "{redacted}"
    );
}

pub fn run(target: &str, text: &str) {
    match target {
        "times" => times(text),
        "gates" => gates(text),
        "rules" => rules(text),
        "evidence" => evidence(text),
        "redaction" => redaction(text),
        "trace" => drop(probative_sandbox::read_trace(text.as_bytes())),
        _ => panic!("there is no target {target}"),
    }
}

#[test]
fn every_seed_and_finding_passes() {
    let entries = |folder| {
        std::fs::read_dir::<std::path::PathBuf>(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    for folder in entries(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds").into()) {
        for seed in entries(folder.clone()) {
            run(
                folder.file_name().unwrap().to_str().unwrap(),
                &std::fs::read_to_string(seed).unwrap(),
            );
        }
    }
}
