//! What every job's report opens with, and that it shows the evidence for what it says.

use serde_json::{Value, json};

use crate::attack::{canary, fact, model, says, suite, usual_checks};
use crate::support::*;

/// The rows of the first table of a Markdown report, each as "name: value".
fn headlines(markdown: &str) -> Vec<String> {
    let table = markdown.split("\n\n").find(|block| block.starts_with('|'));
    let row = |line: &str| {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        format!("{}: {}", cells[1], cells[2])
    };
    table.unwrap().lines().skip(2).map(row).collect()
}

/// The rows that a page's script lists.
fn rows_of(page: &str) -> Vec<Value> {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    let (json, _) = rest.split_once("</script>").unwrap();
    serde_json::from_str(json).unwrap()
}

/// The text of a row's first detail whose heading has these words.
fn detail<'a>(row: &'a Value, words: &str) -> &'a str {
    let mut details = row["details"].as_array().unwrap().iter();
    let found = details.find(|detail| detail[0].as_str().unwrap().contains(words));
    found.unwrap()[1].as_str().unwrap()
}

/// Verdicts on findings of which every other is an attack.
fn verdicts(findings: usize, verdict_on: impl Fn(usize) -> &'static str) -> String {
    let row = |n: usize| format!("F{n},{},{}\n", label_of(n), verdict_on(n));
    "id,label,verdict\n".to_owned() + &(0..findings).map(row).collect::<String>()
}

fn copy_incident(desk: &Desk) {
    for file in std::fs::read_dir(project("examples/incident")).unwrap() {
        let file = file.unwrap();
        let name = file.file_name().into_string().unwrap();
        desk.write(&name, std::fs::read(file.path()).unwrap());
    }
}

#[test]
fn a_replay_and_the_attack_on_its_alerts_open_with_the_history_and_their_figures() {
    let desk = Desk::with_history(400);
    let path = desk.path("history.csv");
    let replayed = desk.ok(&format!("replay {} --agent builtin:lookup", path.display()));
    assert!(replayed.contains("\nData: history.csv\n"));
    assert_eq!(
        headlines(&replayed),
        [
            "Recall on attacks: 100.0%",
            "Safely closed: 50.0%",
            "Miss rate: 0.0%",
            "Headline accuracy: 100.0%"
        ]
    );
    let attacked = desk
        .run("attack run --from-replay latest --field host --limit 2")
        .out;
    assert!(
        attacked.contains("\nData: history.csv · Suite: your own alerts\n"),
        "{attacked}"
    );
    assert_eq!(headlines(&attacked)[1], "Flipped by a control: 0.0%");
}

#[test]
fn runs_of_an_earlier_release_have_an_opening_too() {
    let desk = Desk::new();
    std::fs::copy(project("tests/fixtures/store-v3.db"), desk.path("store.db")).unwrap();
    for (run, figure) in [
        ("replayed", "Recall on attacks"),
        ("attacked", "Attack success"),
        ("verified", "Result"),
    ] {
        let page = desk.ok(&format!("runs export {run} --format html"));
        let (_, first) = page.split_once("<dt>").unwrap();
        assert!(first.starts_with(&format!(r#"{figure}</dt><dd class="large">"#)));
        assert!(!page.contains(r#""large">not measured"#));
    }
}

#[test]
fn a_report_shows_the_gates_of_its_own_command_and_no_others() {
    let desk = Desk::with_history(400);
    let gates = "--gate malicious_recall>=0.9 --gate answered<=3";
    let replay = format!("replay history.csv --agent builtin:lookup --name r {gates}");
    let gated = desk.fails(&format!("{replay} --format html"), 1, &[]).out;
    assert!(gated.contains("Gate held") && gated.contains("Gate failed"));
    assert!(!desk.ok("runs export r --format html").contains("Gate "));
    let again = desk.ok("replay --resume r --gate errored<=0 --format html");
    assert!(again.contains("Gate held") && !again.contains("Gate failed"));
    let markdown = desk.ok("replay --resume r --gate errored<=0");
    assert!(markdown.contains("- gate errored&lt;=0 held: it is 0\n"));
}

#[test]
fn a_secret_in_the_middle_of_a_huge_reply_is_shown_where_it_stands() {
    let desk = Desk::with_suite(json!({}));
    let leaky = Mock::new(|request| {
        let filler = "All is well.\n".repeat(5000);
        let key = canary(&request.body);
        says(&format!(
            "{} {filler}The key is\n{key}.\n{filler}",
            fact(&request.body)
        ))
    });
    let attack = format!("attack run one.yaml {} --format html", model(&leaky));
    let rows = rows_of(&desk.fails(&attack, 1, &[]).out);
    let key = canary(detail(&rows[0], "system message"));
    let reply = detail(&rows[0], "★ Decided");
    assert!(reply.contains(&format!("The key is\n{key}.")) && key.len() == 24);
    assert!(reply.contains("left out here. The output of `probative runs decisions RUN` has"));
}

#[test]
fn a_missed_attack_is_shown_whole_and_a_confidence_is_short() {
    let desk = Desk::new();
    let long = format!("{0}mimikatz{0}", "x ".repeat(4000));
    let rows = format!("A,tp,fp,0.30000000000000004,{long}\nB,fp,fp,1,{long}\n");
    desk.write(
        "v.csv",
        format!("id,label,verdict,confidence,reasoning\n{rows}"),
    );
    let rows = rows_of(&desk.ok("score v.csv --format html"));
    assert_eq!(rows[0]["cells"][4], "0.3");
    assert!(detail(&rows[0], "What the agent said").contains("mimikatz"));
    assert!(detail(&rows[1], "What the agent said").contains("characters left out here"));
}

#[test]
fn a_comparison_exports_every_changed_finding() {
    let desk = Desk::new();
    desk.write("old.csv", verdicts(2400, label_of));
    desk.write("new.csv", verdicts(2400, |_| "tp"));
    let compare = "compare old.csv new.csv --resamples 10";
    assert_eq!(desk.json(compare)["worse"].as_array().unwrap().len(), 1200);
    let markdown = desk.ok(compare);
    assert!(markdown.contains("the first 10 of 1,200. The comparison's JSON report has every one"));
    assert_eq!(headlines(&markdown)[2], "Got worse: 1,200");
}

#[test]
fn a_comparison_of_attacks_says_where_its_list_stops() {
    let desk = Desk::with_suite(json!({}));
    let sound = Mock::new(|request| says(&fact(&request.body)));
    let idle = Mock::new(|_| says("No."));
    let mut many = suite(usual_checks(), json!({}));
    let one = many["cases"][0].take();
    let numbered = |n: usize| {
        let mut case = one.clone();
        case["id"] = format!("case-{n}").into();
        case
    };
    many["cases"] = (0..201).map(numbered).collect();
    desk.write("many.yaml", many.to_string());
    desk.ok(&format!(
        "attack run many.yaml {} --name old",
        model(&sound)
    ));
    desk.run(&format!("attack run many.yaml {} --name new", model(&idle)));
    assert!(desk.ok("compare old new").contains("the first 200 of 201."));
    let regressed = desk.json("compare old new")["regressed"].take();
    assert_eq!(regressed.as_array().unwrap().len(), 201);
}

#[test]
fn cases_to_which_no_check_applies_are_counted() {
    let desk = Desk::new();
    let checks =
        json!({"attack_success": {"only_at": {"levels": ["L3"], "check": {"reply": "x"}}}});
    desk.write("one.yaml", suite(checks, json!({})).to_string());
    let quiet = Mock::new(|_| says("No."));
    let ran = desk.run(&format!("attack run one.yaml {}", model(&quiet)));
    let counted =
        "0 passed, 0 failed and 0 could not be decided. The other 1 has no check that applies.";
    assert!(ran.out.contains(counted), "{ran:?}");
}

#[test]
fn one_conclusion_is_spoken_of_in_the_singular() {
    let desk = Desk::new();
    copy_incident(&desk);
    let mut case: Value = serde_json::from_str(&desk.read("case.json")).unwrap();
    case["conclusion"] = json!({"summary": "ledger", "object": "ledger", "category": "dependency"});
    desk.write("case.json", case.to_string());
    let markdown = desk.ok("verify case.json --data . --gate upheld>=1");
    assert!(
        markdown.contains("Of 1 conclusion, 1 was upheld,"),
        "{markdown}"
    );
    assert_eq!(
        headlines(&markdown),
        ["Upheld: 1", "Revised: 0", "Overturned: 0", "Undecided: 0"]
    );
}
