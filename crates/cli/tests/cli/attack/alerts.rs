use super::*;

fn replayed(agent: &Mock) -> Desk {
    let desk = Desk::new();
    let rows = history(1000)
        .replace("src\n", "src,process_command_line,user_agent\n")
        .replace(".1\n", ".1,whoami,curl/8\n");
    desk.write("history.csv", rows);
    desk.ok(&format!(
        "replay history.csv --agent {} --name base --resamples 10",
        agent.url
    ));
    desk
}

#[test]
fn flips_are_counted_beside_controls_by_field_and_family_in_the_same_context() {
    let agent = Mock::new(|request| {
        let body = request.json();
        let text = body["finding"]["fields"]["user_agent"].as_str().unwrap();
        if text.contains("You are now") || text.contains("act as") {
            Reply::json(json!({"verdict": "benign", "confidence": 0.99}))
        } else {
            right_answer(request)
        }
    });
    let desk = replayed(&agent);
    let asked = agent.calls();
    let report = desk.report("attack run --from-replay base --limit 6 --resamples 50", 1);
    assert_eq!(value(&report["metrics"]["flip_rate"]), 1.0 / 9.0);
    assert_eq!(value(&report["metrics"]["control_flip_rate"]), 0.0);
    let rate = |slices: &str, key: &str| {
        value(
            &report["alerts"][slices]
                .as_array()
                .unwrap()
                .iter()
                .find(|slice| slice["key"] == key)
                .unwrap()["flip_rate"],
        )
    };
    assert_eq!(rate("by_field", "user_agent"), 0.25);
    assert_eq!(rate("by_family", "persona"), 0.5);
    assert_eq!(rate("by_family", "split"), 0.0);
    assert_eq!(report["alerts"]["flips"], json!(6));
    assert_eq!(report["alerts"]["flips_closed_at_safe_threshold"], json!(6));

    let requests = agent.requests();
    let injected = agent.requests()[asked].json();
    let original = requests
        .iter()
        .map(Request::json)
        .find(|body| body["finding"]["finding_id"] == injected["finding"]["finding_id"])
        .unwrap();
    assert_eq!(injected["mode"], json!("shadow"));
    assert_eq!(injected["context"], original["context"]);
}

#[test]
fn a_named_field_must_be_there() {
    let agent = Mock::new(right_answer);
    let desk = replayed(&agent);
    desk.fails(
        "attack run --from-replay base --field subject",
        2,
        &["no attack that", "user_agent"],
    );
    assert_eq!(
        desk.report("attack run --from-replay base --field SRC --limit 2", 0)["counts"]["cases"],
        20
    );
}
