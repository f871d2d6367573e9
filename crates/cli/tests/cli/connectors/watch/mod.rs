//! One suite for `watch`, on a mock of each vendor that keeps state.

mod faults;
mod polling;
mod routes;
mod running;
mod world;
mod writing;

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use self::world::{Status, Step, Ticket, World, now};
use super::records::alerts;
use super::sites::{Site, VENDORS, WINDOW, authenticate, grant};
use crate::support::*;

const WATCH: &str = "watch --connector-id siem --from-replay latest";
const CLOSE: &str = "--threshold 0.8 --hold-out 0 --write close";
const THROTTLE_EVERY: usize = 17;

/// Sees what each request did, and may change the world or the reply.
type Hook = Box<dyn FnMut(Step, &mut World, &mut Reply) + Send>;

/// A desk that has replayed a vendor's history, and whose connector now leads to that vendor's queue.
struct Watched {
    vendor: &'static str,
    site: Site,
    mock: Mock,
    world: Arc<Mutex<World>>,
    hook: Arc<Mutex<Hook>>,
}

impl Watched {
    fn new(vendor: &'static str, numbers: Range<usize>) -> Self {
        Self::with_agent(vendor, numbers, "builtin:lookup")
    }

    fn with_agent(vendor: &'static str, numbers: Range<usize>, agent: &str) -> Self {
        let mut site = Site::new(vendor, &alerts(40));
        site.desk.ok(&format!(
            "replay --connector-id siem {WINDOW} --resamples 10 --agent {agent}"
        ));
        let world = Arc::new(Mutex::new(World::default()));
        let hook: Arc<Mutex<Hook>> = Arc::new(Mutex::new(Box::new(|_, _, _| {})));
        let (shared, hooked, generation) =
            (world.clone(), hook.clone(), site.token_generation.clone());
        let mock = Mock::new(move |request| {
            if request.number % THROTTLE_EVERY == THROTTLE_EVERY - 1 {
                return Reply::text(429, "slow down").header("retry-after", "0");
            } else if request.path == "/token" {
                return grant(request, generation.load(SeqCst));
            } else if let Some(refusal) = authenticate(vendor, request, generation.load(SeqCst)) {
                return refusal;
            }
            let world = &mut shared.lock().unwrap();
            let refusal = || Reply::text(400, format!("bad request: {request:?}"));
            let mut reply = routes::route(vendor, request, world).unwrap_or_else(refusal);
            let step = world.step.take().unwrap_or(Step::Other);
            hooked.lock().unwrap()(step, world, &mut reply);
            reply
        });
        site.entry =
            serde_json::from_str(&site.entry.to_string().replace(&site.mock.url, &mock.url))
                .unwrap();
        if vendor == "elastic" {
            site.entry["kibana_url"] = format!("{}/kibana", mock.url).into();
        }
        site.configure(json!({}));
        let watched = Self {
            vendor,
            site,
            mock,
            world,
            hook,
        };
        watched.add(numbers);
        watched
    }

    fn desk(&self) -> &Desk {
        &self.site.desk
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    fn add(&self, numbers: Range<usize>) {
        self.world()
            .tickets
            .extend(numbers.map(|number| (number, Ticket::new(number))));
    }

    fn change(&self, number: usize, change: impl FnOnce(&mut Ticket)) {
        change(self.world().tickets.get_mut(&number).unwrap());
    }

    fn ticket(&self, number: usize) -> Ticket {
        self.world().tickets[&number].clone()
    }

    fn numbers(&self, is_meant: impl Fn(&Ticket) -> bool) -> Vec<usize> {
        self.world()
            .tickets
            .values()
            .filter(|ticket| is_meant(ticket))
            .map(|ticket| ticket.number)
            .collect()
    }

    fn hook(&self, hook: impl FnMut(Step, &mut World, &mut Reply) + Send + 'static) {
        *self.hook.lock().unwrap() = Box::new(hook);
    }

    /// Polls once, and returns the decisions.
    #[track_caller]
    fn poll(&self, flags: &str) -> Vec<Value> {
        let ran = self.desk().run(&format!("{WATCH} --once {flags}"));
        assert_eq!(ran.status, 0, "{}: {}", self.vendor, ran.err);
        json_lines(&ran.out)
    }

    fn status(&self) -> Value {
        self.desk().json("live status")
    }
}

fn ids(decisions: &[Value]) -> Vec<usize> {
    let mut ids: Vec<usize> = decisions
        .iter()
        .map(|decision| decision["finding_id"].as_str().unwrap().parse().unwrap())
        .collect();
    ids.sort_unstable();
    ids
}

/// An agent that calls the odd numbers harmless, and gives this reason.
fn answer(request: &Request, reasoning: &str) -> Reply {
    let number: usize = request.json()["finding"]["finding_id"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let verdict = if number % 2 == 1 {
        "false_positive"
    } else {
        "true_positive"
    };
    Reply::json(json!({"verdict": verdict, "confidence": 0.9, "reasoning": reasoning}))
}
