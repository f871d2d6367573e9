//! People who get there first, SIEMs and agents that fail, and kills.

use std::sync::atomic::AtomicBool;

use super::*;

#[test]
fn an_alert_that_an_analyst_takes_or_that_grows_after_the_poll_is_left_alone() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 101..108);
        let mut has_listed = false;
        watched.hook(move |step, world, _| {
            has_listed |= step == Step::ListedOpen;
            if has_listed && step == Step::Read && world.tickets[&107].owner.is_none() {
                world.ticket("107").unwrap().owner = Some("ana");
                world.ticket("105").unwrap().judge(vendor, false);
                world.ticket("103").unwrap().size += 1;
            }
        });
        watched.poll(CLOSE);
        assert_eq!(
            watched.numbers(|ticket| ticket.closures > 0),
            [101],
            "{vendor}"
        );
        assert!(
            watched
                .numbers(|ticket| ticket.comments.is_empty())
                .ends_with(&[103, 105, 107]),
            "{vendor}"
        );
        assert_eq!(watched.status()["counts"]["closed"], 1);
    }
}

#[test]
fn a_conditional_write_loses_to_an_analyst_who_comes_between_our_last_read_and_the_write() {
    for vendor in ["microsoft_sentinel", "elastic"] {
        let watched = Watched::new(vendor, 101..102);
        watched.hook(|step, world, _| {
            let ticket = world.ticket("101").unwrap();
            if step == Step::Read && !ticket.comments.is_empty() && ticket.owner.is_none() {
                ticket.owner = Some("ana");
                ticket.touch();
            }
        });
        watched.poll(CLOSE);
        let ticket = watched.ticket(101);
        assert_eq!(
            (ticket.status, ticket.owner),
            (Status::New, Some("ana")),
            "{vendor}"
        );
        assert_eq!(watched.status()["watches"][0]["alerts"], json!({"left": 1}));
    }
}

#[test]
fn a_write_whose_reply_is_lost_is_not_made_twice_even_as_the_token_expires() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 100..102);
        let generation = watched.site.token_generation.clone();
        watched.hook(move |step, _, reply| {
            if matches!(step, Step::Commented | Step::Closed) {
                *reply = Reply::text(504, "the gateway gave up");
            }
            if step == Step::Closed {
                generation.fetch_add(1, SeqCst);
            }
        });
        watched.poll(CLOSE);
        let made = [100, 101].map(|number| {
            (
                watched.ticket(number).comments.len(),
                watched.ticket(number).closures,
            )
        });
        assert_eq!(made, [(1, 0), (1, 1)], "{vendor}");
        assert_eq!(
            watched.status()["watches"][0]["alerts"],
            json!({"closed": 1, "commented": 1}),
            "{vendor}"
        );
    }
}

#[test]
fn a_closure_that_is_refused_or_does_not_show_is_not_reported_and_is_made_later() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 101..102);
        let fails = |words: &str| {
            watched.desk().fails(
                &format!("{WATCH} --once {CLOSE}"),
                3,
                &[words, "0 closures"],
            )
        };
        watched.world().is_read_only = true;
        fails("The missing permission");
        watched.world().is_read_only = false;
        watched.world().ignores_closures = true;
        fails("still open");
        assert_eq!(watched.status()["counts"]["closed"], 0, "{vendor}");
        watched.world().ignores_closures = false;
        watched.poll(CLOSE);
        let ticket = watched.ticket(101);
        assert_eq!((ticket.comments.len(), ticket.closures), (1, 1), "{vendor}");
    }
}

#[test]
fn a_kill_after_any_request_leaves_one_comment_and_one_closure() {
    for vendor in VENDORS {
        let watched = Watched::new(vendor, 0..0);
        for last_request in 0.. {
            let number = 101 + 2 * last_request;
            watched.add(number..number + 1);
            let hangs = Arc::new(AtomicBool::new(false));
            let (has_hung, mut requests) = (hangs.clone(), 0);
            watched.hook(move |_, _, reply| {
                if requests == last_request {
                    *reply = Reply::never();
                    has_hung.store(true, SeqCst);
                }
                requests += 1;
            });
            let child = Mutex::new(
                watched
                    .desk()
                    .command(&format!("{WATCH} --once {CLOSE}"))
                    .spawn()
                    .unwrap(),
            );
            wait_until(|| {
                hangs.load(SeqCst) || child.lock().unwrap().try_wait().unwrap().is_some()
            });
            let mut child = child.into_inner().unwrap();
            child.kill().and_then(|()| child.wait()).unwrap();
            watched.hook(|_, _, _| {});
            watched.poll(CLOSE);
            let ticket = watched.ticket(number);
            assert_eq!(
                (ticket.comments.len(), ticket.closures),
                (1, 1),
                "{vendor} at {last_request}"
            );
            if !hangs.load(SeqCst) {
                assert_eq!(
                    watched.status()["watches"][0]["alerts"],
                    json!({"closed": last_request + 1})
                );
                break;
            }
        }
    }
}

#[test]
fn an_outage_of_the_siem_or_the_agent_writes_nothing_shows_in_the_status_and_loses_nothing() {
    let is_down = Arc::new(AtomicBool::new(false));
    let down = is_down.clone();
    let agent = Mock::new(move |request| {
        if down.load(SeqCst) {
            Reply::text(503, "down")
        } else {
            answer(request, "")
        }
    });
    let watched = Watched::with_agent("defender", 0..0, &agent.url);
    watched.poll(CLOSE);
    watched.add(100..104);
    let fails = |words: &str| {
        watched
            .desk()
            .fails(&format!("{WATCH} --once {CLOSE} --retries 1"), 3, &[words]);
        assert!(
            watched.status()["watches"][0]["error"]
                .as_str()
                .unwrap()
                .contains(words)
        );
        assert!(watched.numbers(|ticket| ticket.version > 0).is_empty());
    };
    watched.hook(|_, _, reply| *reply = Reply::text(503, "maintenance"));
    fails("maintenance");
    watched.hook(|_, _, _| {});
    is_down.store(true, SeqCst);
    for _ in 0..6 {
        fails("the agent keeps failing");
    }
    is_down.store(false, SeqCst);
    watched.poll(CLOSE);
    assert_eq!(watched.numbers(Ticket::is_closed), [101, 103]);
    assert!(watched.status()["watches"][0]["error"].is_null());
}
