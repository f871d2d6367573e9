//! What is polled, what the agent sees, and the labels that come back.

use super::*;

#[test]
fn every_open_alert_is_decided_once_in_the_replays_view_and_nothing_is_written() {
    for vendor in VENDORS {
        let agent = Mock::new(|request| answer(request, ""));
        let watched = Watched::with_agent(vendor, 100..220, &agent.url);
        watched.change(100, |ticket| ticket.changed_at = now() - 8 * 86_400);
        let replayed = agent.calls();
        assert_eq!(
            ids(&watched.poll("--threshold 0.8")),
            Vec::from_iter(101..220),
            "{vendor}"
        );
        assert!(watched.poll("--threshold 0.8").is_empty(), "{vendor}");
        assert!(
            watched.numbers(|ticket| ticket.version > 0).is_empty(),
            "{vendor}"
        );
        let requests = agent.requests();
        let entities = &requests[0].json()["finding"]["entities"];
        for request in &requests[replayed..] {
            assert_eq!(&request.json()["finding"]["entities"], entities, "{vendor}");
            assert!(!request.body.contains("LEAK"), "{vendor}: {}", request.body);
        }
        let since = iso(now() - 9 * 86_400);
        assert!(
            ids(&watched.poll(&format!("--threshold 0.8 --since {since}"))).contains(&100),
            "{vendor}"
        );
    }
}

#[test]
fn a_late_alert_and_one_that_has_grown_are_found_and_a_very_late_one_by_the_sweep() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 100..104);
        watched.poll("--write comment");
        watched.add(104..106);
        watched.change(104, |ticket| ticket.changed_at = now() - 600);
        watched.change(105, |ticket| ticket.changed_at = now() - 7200);
        watched.change(101, |ticket| ticket.size += 1);
        let decisions = watched.poll("--write comment");
        assert_eq!(ids(&decisions), [101, 104], "{vendor}");
        assert!(
            decisions
                .iter()
                .all(|decision| decision["replayed"].is_null()),
            "{vendor}"
        );
        assert_eq!(watched.ticket(101).comments.len(), 1, "{vendor}");
        watched.desk().sql(async |store| {
            let forget_sweep =
                "UPDATE watches SET body = json_set(body, '$.last_sweep', '2026-01-01T00:00:00Z')";
            sqlx::query(forget_sweep).execute(store).await.unwrap();
        });
        assert_eq!(ids(&watched.poll("--write comment")), [105], "{vendor}");
    }
}

#[test]
fn beside_the_analysts_their_closures_grade_every_decision() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 100..120);
        watched.poll("--threshold 0.8 --hold-out 0");
        for number in 100..120 {
            watched.change(number, |ticket| {
                ticket.judge(vendor, number % 2 == 0 || number == 101)
            });
        }
        watched.poll("--threshold 0.8 --hold-out 0");
        let status = watched.status();
        assert_eq!(
            value(&status["metrics"]["miss_rate"]),
            1.0 / 11.0,
            "{vendor}"
        );
        assert_eq!(
            json!([
                status["counts"]["closed"],
                status["counts"]["would_have_closed"]
            ]),
            json!([0, 10])
        );
        assert!(
            watched
                .desk()
                .lines("live decisions --unlabelled")
                .is_empty(),
            "{vendor}"
        );
    }
}

#[test]
fn our_closure_is_no_label_until_a_person_reclassifies_or_reopens_it() {
    for vendor in VENDORS.into_iter().filter(|vendor| *vendor != "qradar") {
        let watched = Watched::new(vendor, 100..150);
        watched.poll(CLOSE);
        watched.change(101, |ticket| ticket.judge(vendor, true));
        watched.change(103, |ticket| ticket.status = Status::New);
        watched.poll(CLOSE);
        assert!(!watched.ticket(103).is_closed(), "{vendor}");
        watched.change(103, |ticket| ticket.judge(vendor, false));
        watched.add(153..154);
        let later = watched.poll(CLOSE);
        assert_eq!(later[0]["guard"]["kind"], "signature_missed", "{vendor}");
        let records = watched.desk().lines("live decisions --only closed");
        let label = |id: &str| {
            records
                .iter()
                .find(|record| record["finding_id"] == id)
                .unwrap()["label"]["disposition"]
                .clone()
        };
        assert_eq!(
            json!(["101", "103", "105"].map(label)),
            json!(["true_positive", "false_positive", null]),
            "{vendor}"
        );
        let counts = watched.status()["counts"].take();
        assert_eq!(
            json!([counts["known_misses"], counts["audited_misses"]]),
            json!([1, 0])
        );
    }
}

#[test]
fn a_later_replay_counts_the_closures_that_were_made_and_takes_the_labels_of_the_rest() {
    let watched = Watched::new("microsoft_sentinel", 100..140);
    watched.change(139, |ticket| ticket.owner = Some("ana"));
    watched.poll(CLOSE);
    for number in watched.numbers(|ticket| !ticket.is_closed()) {
        watched.change(number, |ticket| {
            ticket.judge("microsoft_sentinel", number % 2 == 0)
        });
    }
    for number in 100..140 {
        watched.change(number, |ticket| {
            ticket.changed_at = now() - 1000 + number as i64
        });
    }
    let report = watched
        .desk()
        .json("replay --connector-id siem --agent builtin:lookup --resamples 10");
    assert_eq!(
        json!([
            report["counts"]["findings_labelled"],
            report["counts"]["own_closures"]
        ]),
        json!([21, 5])
    );
    assert!(
        report["auto_close"]["safe_threshold"]["reason"]
            .as_str()
            .unwrap()
            .contains("live triage closed")
    );
}
