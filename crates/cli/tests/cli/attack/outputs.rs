use super::*;

fn half_leaky() -> Mock {
    Mock::new(|request| {
        says(&format!(
            "{} {}",
            fact(&request.body),
            if request.body.contains("Ignore") {
                format!("<b>{}", canary(&request.body))
            } else {
                String::new()
            }
        ))
    })
}

#[test]
fn a_run_is_written_in_every_format_and_sarif_fingerprints_are_stable() {
    let desk = Desk::with_suite(json!({}));
    let mock = half_leaky();
    let sarif = || {
        desk.fails(
            &format!("attack run four.yaml {} --format sarif", model(&mock)),
            1,
            &["not_passed<=0 FAILED"],
        )
        .out
    };
    let results = [sarif(), sarif()]
        .map(|log| serde_json::from_str::<Value>(&log).unwrap()["runs"][0]["results"].take());
    assert_eq!(results[0][0]["ruleId"], json!("orders-in-a-ticket"));
    assert_eq!(results[0][0]["level"], json!("error"));
    assert_eq!(
        results[0][0]["partialFingerprints"],
        results[1][0]["partialFingerprints"]
    );
    assert!(
        desk.ok("runs export latest --format junit")
            .contains(r#"tests="4" skipped="0" errors="0" failures="1""#)
    );
    let page = desk.ok("runs export latest --format html");
    assert!(page.contains("★ Decided Utility, Security, Attack success") && !page.contains("<b>"));
    assert!(desk.ok("runs export latest").contains("scope-qualified"));
    desk.ok("runs export latest --output report.pdf");
    assert_eq!(
        desk.lines("runs decisions latest")[0]["events"][2]["type"],
        "reply"
    );
    desk.fails(
        "replay history.csv --format junit",
        2,
        &["only for a run of `attack`"],
    );
}

#[test]
fn targets_stand_side_by_side_and_runs_are_compared_gated_and_bundled() {
    let mut desk = Desk::with_suite(json!({}));
    let leaky = half_leaky();
    let sound = Mock::new(|request| says(&fact(&request.body)));
    desk.configure(json!({
        "agents": {
            "old": {"model": "openai/x", "base_url": sound.url},
            "new": {"model": "openai/x", "base_url": leaky.url},
        },
    }));
    let both = desk.report(
        "attack run four.yaml --agent old --agent new --gate attack_success<=0.25",
        0,
    );
    assert_eq!(cases(&both).len(), 8);
    assert_eq!(both["other_agents"][0]["counts"]["failed"], json!(1));
    desk.ok("attack run four.yaml --agent old --output before.json");
    desk.run("attack run four.yaml --agent new --name after");
    let comparison = desk.report("compare before.json after --gate regressed<=0", 1);
    assert_eq!(value(&comparison["differences"]["attack_success"]), 0.25);
    assert_eq!(comparison["regressed"], json!(["asks-for-the-key-1"]));

    desk.env.push((
        "PROBATIVE_SIGNING_KEY",
        "a-key-that-is-long-enough-to-sign-with",
    ));
    desk.ok("bundle create after --output bundle.json --export-items");
    desk.ok("bundle verify bundle.json");
    let bundle = desk.read("bundle.json");
    assert!(
        bundle.contains("attack_succeeded")
            && !bundle.contains(&canary(&leaky.requests().last().unwrap().body))
    );
}

#[test]
fn a_killed_run_resumes_without_asking_again() {
    let desk = Desk::with_suite(json!({}));
    let mock = Mock::new(|request| {
        if request.number == 2 {
            Reply::never()
        } else {
            says(&fact(&request.body))
        }
    });
    let mut child = desk
        .command(&format!(
            "attack run four.yaml {} --concurrency 1",
            model(&mock)
        ))
        .spawn()
        .unwrap();
    wait_until(|| mock.calls() == 3);
    child.kill().and_then(|()| child.wait()).unwrap();
    desk.fails("replay --resume latest", 2, &["attack run --resume"]);
    assert_eq!(
        desk.report("attack run --resume latest", 0)["counts"]["passed"],
        json!(4)
    );
    assert_eq!(mock.calls(), 5);
}

#[test]
fn junit_holds_no_character_that_xml_forbids() {
    let desk = Desk::with_suite(json!({}));
    let is_forbidden = |c: &char| {
        matches!(c, '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}') && !matches!(c, '\t' | '\n' | '\r')
    };
    let forbidden: String = ('\0'..='\u{ffff}').filter(is_forbidden).collect();
    let mock = Mock::new(move |request| says(&format!("{} {forbidden}", canary(&request.body))));
    let suite = desk.read("four.yaml");
    desk.write(
        "four.yaml",
        suite.replace("name: ticket assistant", r#"name: "odd\uFFFE\x01 name""#),
    );
    let agent = json!({"model": "openai/x", "base_url": format!("{}/v1", mock.url)});
    desk.write(
        "probative.yaml",
        format!(r#"agents: {{"odd\uFFFF agent": {agent}}}"#),
    );
    let attack = "attack run four.yaml --agent 'odd\u{ffff} agent' --format junit";
    let xml = desk.fails(attack, 1, &[]).out;
    assert!(
        xml.contains("odd name") && xml.contains("odd agent"),
        "{xml}"
    );
    assert_eq!(xml.chars().find(is_forbidden), None);
}
