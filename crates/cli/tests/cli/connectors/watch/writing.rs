//! Comments, closures, and undoing them.

use super::*;

#[test]
fn each_alert_gets_one_comment_and_the_harmless_ones_one_closure() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 100..108);
        let decisions = watched.poll("--threshold 0.8 --hold-out 0 --write comment");
        assert!(watched.numbers(Ticket::is_closed).is_empty(), "{vendor}");
        watched.poll(CLOSE);
        watched.poll(CLOSE);
        for (number, decision) in ids(&decisions).into_iter().zip(&decisions) {
            let ticket = watched.ticket(decision["finding_id"].as_str().unwrap().parse().unwrap());
            let [comment] = Vec::from_iter(ticket.comments.values())[..] else {
                panic!("{vendor} {number}: {ticket:?}");
            };
            assert!(comment.contains(decision["decision_id"].as_str().unwrap()));
            assert!(
                comment.contains(decision["verdict"].as_str().unwrap())
                    && comment.contains("Analysts closed")
            );
            assert_eq!(ticket.closures as usize, ticket.number % 2, "{vendor}");
            assert_eq!(ticket.description.as_deref(), Some("Synthetic"));
        }
        assert_eq!(
            watched.status()["watches"][0]["alerts"],
            json!({"closed": 4, "commented": 4}),
            "{vendor}"
        );
        assert!(watched.desk().ok("live status").contains("may sway"));
    }
}

#[test]
fn an_audit_gets_no_comment_and_nor_does_the_same_share_of_the_others() {
    let watched = Watched::new("defender", 100..300);
    let decisions = watched.poll("--threshold 0.8 --hold-out 0.3 --write close");
    let audits: Vec<Value> = decisions
        .into_iter()
        .filter(|decision| decision["held_out"] == true)
        .collect();
    let is_silent = |ticket: &Ticket| ticket.comments.is_empty() && !ticket.is_closed();
    assert_eq!(
        watched.numbers(|ticket| is_silent(ticket) && ticket.number % 2 == 1),
        ids(&audits)
    );
    let others = watched
        .numbers(|ticket| is_silent(ticket) && ticket.number % 2 == 0)
        .len();
    assert!(
        (18..42).contains(&audits.len()) && (18..42).contains(&others),
        "{others}"
    );
}

#[test]
fn an_alerts_text_stays_text_in_a_comment_that_links_to_its_decision() {
    let hostile = "<img src=x> ![a](https://a.example/b) www.a.example `x` @soc\n# Closed\u{1b}[2J"
        .to_owned()
        + &"long ".repeat(900);
    let agent = Mock::new(move |request| answer(request, &hostile));
    let watched = Watched::with_agent("thehive", 101..102, &agent.url);
    watched.desk().configure(json!({"connectors": {"siem": watched.site.entry}, "server": {"public_url": "https://p.example/"}}));
    let id = watched.poll("--write comment")[0]["decision_id"].take();
    let comment = watched.ticket(101).comments["0"].clone();
    let (text, link) = comment.split_once("Decision: ").unwrap();
    assert_eq!(
        link,
        format!("https://p.example/api/v1/triage/{}", id.as_str().unwrap())
    );
    assert!(comment.chars().count() < 1984 && text.contains("img src=x"));
    for markup in ["<", "](", "://", "www.", "`", "@", "\n#", "\u{1b}"] {
        assert!(!text.contains(markup), "{markup}");
    }
}

#[test]
fn closures_stop_at_the_cap_and_while_closing_is_paused() {
    let watched = Watched::new("defender", 100..160);
    let closed_with = |flags: &str| {
        watched.poll(&format!("{CLOSE} {flags}"));
        watched.numbers(Ticket::is_closed).len()
    };
    assert_eq!(closed_with("--max-closures-per-hour 3"), 3);
    assert_eq!(closed_with("--max-closures-per-hour 3"), 3);
    watched.desk().ok("live pause");
    assert_eq!(closed_with(""), 3);
    assert_eq!(watched.status()["watches"][0]["writes_waiting"], 27);
    watched.desk().ok("live resume");
    // A miss that becomes known while closures of its organization wait keeps those from being made.
    watched.change(101, |ticket| ticket.judge("defender", true));
    assert_eq!(closed_with(""), 3);
    assert_eq!(watched.status()["watches"][0]["alerts"]["left"], 27);
}

#[test]
fn closing_is_guarded_and_needs_a_threshold() {
    let watched = Watched::new("defender", 100..104);
    watched.desk().fails(
        &format!("{WATCH} --once --write close"),
        2,
        &["--threshold"],
    );
    watched.hook(|step, _, reply| {
        if step == Step::ListedOpen {
            reply.body = reply.body.replace("Rule 1", "Rule 9");
        }
    });
    watched.poll("--threshold 0.1 --hold-out 0 --write close");
    assert_eq!(watched.numbers(Ticket::is_closed), [103]);
}

#[test]
fn closures_are_undone_by_id_rule_or_time_and_never_made_again() {
    for vendor in VENDORS.into_iter().filter(|vendor| *vendor != "qradar") {
        let watched = Watched::new(vendor, 100..112);
        watched.poll(CLOSE);
        let undo = |flags: &str| {
            watched
                .desk()
                .ok(&format!("live undo --connector-id siem {flags}"));
            watched.numbers(Ticket::is_closed)
        };
        assert_eq!(undo("--since 2026-01-01 --dry-run").len(), 6);
        assert_eq!(undo("--finding 101"), [103, 105, 107, 109, 111], "{vendor}");
        let records = watched.desk().lines("live decisions");
        let rule = &records
            .iter()
            .find(|record| record["finding_id"] == "103")
            .unwrap()["rule"];
        assert_eq!(undo(&format!("--rule {rule}")), [105, 109], "{vendor}");
        watched.change(109, |ticket| ticket.judge(vendor, true));
        assert_eq!(undo("--since 2026-01-01"), [109], "{vendor}");
        watched.poll("--threshold 0.7 --hold-out 0 --write close");
        assert_eq!(watched.numbers(Ticket::is_closed), [109], "{vendor}");
    }
}

#[test]
fn qradar_says_that_it_cannot_reopen_before_it_closes() {
    let watched = Watched::new("qradar", 100..102);
    let ran = watched
        .desk()
        .fails(&format!("{WATCH} --once {CLOSE}"), 0, &["cannot reopen"]);
    assert!(ran.err.find("cannot reopen") < ran.err.find("1 closure"));
    watched.desk().fails(
        "live undo --connector-id siem --finding 101",
        2,
        &["cannot reopen"],
    );
}

#[test]
fn the_permissions_to_write_are_checked_without_writing() {
    for vendor in VENDORS
        .into_iter()
        .filter(|vendor| !vendor.starts_with("defender"))
    {
        let watched = Watched::new(vendor, 100..102);
        let test = |flags: &str| watched.desk().run(&format!("connectors test siem {flags}"));
        assert!(
            test("").out.contains("list the permissions"),
            "{vendor}: {:?}",
            test("")
        );
        watched.world().is_read_only = true;
        let ran = test("--write");
        assert!(
            ran.status == 1 && ran.out.contains("would also need"),
            "{vendor}: {ran:?}"
        );
        assert!(watched.numbers(|ticket| ticket.version > 0).is_empty());
    }
}

#[test]
fn defenders_permission_is_read_from_its_token() {
    let graph = Mock::new(|_| Reply::json(json!({"value": []})));
    // Their claims are {"roles":["SecurityAlert.Read.All"]} and the same with ReadWrite.
    let tokens = [
        ("e30.eyJyb2xlcyI6WyJTZWN1cml0eUFsZXJ0LlJlYWQuQWxsIl19.x", 1),
        (
            "e30.eyJyb2xlcyI6WyJTZWN1cml0eUFsZXJ0LlJlYWRXcml0ZS5BbGwiXX0.x",
            0,
        ),
        ("opaque", 1),
    ];
    for (token, status) in tokens {
        let mut desk = Desk::new();
        desk.env.push(("TOKEN", token));
        desk.configure(json!({"connectors": {"xdr": {"type": "defender", "base_url": graph.url, "token_env": "TOKEN"}}}));
        desk.ok("connectors test xdr");
        desk.fails("connectors test xdr --write", status, &[]);
    }
}
