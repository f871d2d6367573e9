//! What callers show is evidence about their callee, which may itself be dead and silent.

use std::collections::{BTreeMap, BTreeSet};

use crate::detect::deviation::Deviation;
use crate::graph::Graph;
use crate::names::{names, tokens};
use crate::signal::{Layer, Mechanism, Signal};

/// How clients say that a callee did not answer, in lower case.
const NO_ANSWER: [&str; 17] = [
    "refused",
    "timed out",
    "upstream connect error",
    "connection failure",
    "deadline exceeded",
    "deadlineexceeded",
    "no route to host",
    "unreachable",
    "no such host",
    "unknownhost",
    "name resolution",
    "enotfound",
    "connection reset",
    "econnreset",
    "code = unavailable",
    "no healthy upstream",
    "failed to connect",
];
/// Words that show that a time-out is of a call, and not of a lock or a pool.
const OF_A_CALL: [&str; 9] = [
    "connect",
    "dial",
    "call",
    "rpc",
    "upstream",
    "http",
    "socket",
    "host",
    "read timed",
];
/// The share of its strength that an error keeps as evidence about a callee that it does not name.
const UNNAMED: f64 = 0.8;
/// The share that it keeps when it only mentions the callee, since the fault may then be the caller's own.
const MENTIONED: f64 = 0.6;
/// How clients say that a callee answered with a failure, in lower case.
const FAILED_ANSWER: [&str; 6] = ["500", "502", "503", "504", "5xx", "code = internal"];

fn says_no_answer(line: &str) -> bool {
    let line = line.to_lowercase();
    let is_time_out = line.contains("timeout") && is_of_a_call(&line);
    is_time_out || NO_ANSWER.iter().any(|words| line.contains(words))
}

fn is_of_a_call(line: &str) -> bool {
    let line = line.to_lowercase();
    !line.contains("pool") && OF_A_CALL.iter().any(|word| line.contains(word))
}

/// The service that a caller's error names, by its name or its address.
pub(crate) fn callee_named<'a>(graph: &'a Graph, caller: &str, line: &str) -> Option<&'a str> {
    let line = line.lines().next()?;
    let callees: Vec<&str> = graph.callees(caller).collect();
    if let Some(callee) = callees.iter().find(|callee| names(line, callee)) {
        return Some(callee);
    }
    if !says_no_answer(line) {
        return None;
    }
    // An ordinary word may be a service's name by chance, so it counts only where the callees are not known.
    let is_telling = |token: &&str| callees.is_empty() || token.contains([':', '.', '-']);
    let named = tokens(line)
        .filter(is_telling)
        .filter_map(|token| graph.resolve(token));
    named
        .filter(|service| *service != caller && !graph.is_node(service))
        .last()
}

fn implicating(callee: &str, witness: &Deviation, share_kept: f64) -> Deviation {
    let signal = Signal {
        object: callee.to_owned(),
        mechanism: Mechanism::Implicated,
        strength: witness.signal.strength * share_kept,
        ..witness.signal.clone()
    };
    Deviation {
        signal,
        kin: format!("named {callee}"),
        effect: None,
        points_to: None,
        ..witness.clone()
    }
}

/// The one callee that an unanswered call can have gone to: the only one, or the only one that is silent.
fn sole_suspect<'a>(graph: &'a Graph, caller: &str, silent: &BTreeSet<String>) -> Option<&'a str> {
    let mut callees: Vec<&str> = graph
        .callees(caller)
        .filter(|own| !graph.is_node(own))
        .collect();
    if callees.len() > 1 {
        callees.retain(|callee| silent.contains(*callee));
    }
    (callees.len() == 1).then(|| callees[0])
}

/// Turns each error about a call into evidence about the callee. The caller then only waits.
fn follow_errors(graph: &Graph, deviations: &mut Vec<Deviation>, silent: &BTreeSet<String>) {
    let mut added = Vec::new();
    for error in deviations.iter_mut() {
        let Some(line) = error
            .line
            .clone()
            .filter(|_| error.signal.mechanism == Mechanism::Errors)
        else {
            continue;
        };
        let first_line = line.lines().next().unwrap_or_default();
        let named = callee_named(graph, error.service(), &line);
        let got_no_answer =
            says_no_answer(first_line) && (named.is_some() || is_of_a_call(first_line));
        if let Some(callee) = named {
            let lower_case = first_line.to_lowercase();
            let has_failed =
                got_no_answer || FAILED_ANSWER.iter().any(|words| names(&lower_case, words));
            added.push(implicating(
                callee,
                error,
                if has_failed { 1.0 } else { MENTIONED },
            ));
        } else if got_no_answer && let Some(callee) = sole_suspect(graph, error.service(), silent) {
            added.push(implicating(callee, error, UNNAMED));
        }
        // What a service with no known callee waits for is outside the data, so the trouble begins there.
        let is_a_leaf = graph.has_calls() && graph.callees(error.service()).next().is_none();
        if got_no_answer && (named.is_some() || !is_a_leaf) {
            error.signal.mechanism = Mechanism::Waiting;
        }
    }
    deviations.append(&mut added);
}

/// Services whose requests all stop after an answer of one callee point to that callee.
fn shared_last_callees(deviations: &[Deviation]) -> Vec<Deviation> {
    let mut by_callee: BTreeMap<&str, BTreeMap<&str, &Deviation>> = BTreeMap::new();
    for stop in deviations {
        if let Some(callee) = &stop.points_to {
            let of_callers = by_callee.entry(callee).or_default();
            let strongest = of_callers.entry(stop.service()).or_insert(stop);
            if stop.signal.strength > strongest.signal.strength {
                *strongest = stop;
            }
        }
    }
    let mut found = Vec::new();
    for (callee, of_callers) in by_callee {
        let mut stops: Vec<&Deviation> = of_callers.into_values().collect();
        stops.sort_by(|a, b| b.signal.strength.total_cmp(&a.signal.strength));
        if let Some(second) = stops.get(1) {
            let mut implicated = implicating(callee, second, 1.0);
            implicated.signal.text = format!(
                "the requests of {} callers stop after an answer of {callee}; for one, {}",
                stops.len(),
                second.signal.text
            );
            found.push(implicated);
        }
    }
    found
}

/// Services that suffer at once, and not through each other, point to a callee that they share.
fn shared_callees(
    graph: &Graph,
    deviations: &[Deviation],
    measured: &BTreeSet<String>,
) -> Vec<Deviation> {
    let mut worst: BTreeMap<&str, &Deviation> = BTreeMap::new();
    let strength = |own: &Deviation| own.signal.strength * own.credit;
    for own in deviations
        .iter()
        .filter(|own| own.is_notable() && own.signal.layer == Layer::Metrics)
    {
        if matches!(
            own.signal.mechanism,
            Mechanism::Latency | Mechanism::Errors | Mechanism::Waiting
        ) {
            let known = worst.entry(own.service()).or_insert(own);
            if strength(own) > strength(known) {
                *known = own;
            }
        }
    }
    let implicated = |service: &str| {
        let suffering: Vec<&Deviation> = graph
            .callers(service)
            .filter_map(|own| worst.get(own).copied())
            .collect();
        let mut independent = suffering.clone();
        independent.retain(|own| {
            let below = graph.below(own.service());
            suffering
                .iter()
                .all(|other| !below.contains(other.service()))
        });
        independent.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        // A callee whose responses are measured speaks for itself, unless its callers say that they wait on the way.
        let is_news = |own: &&&Deviation| {
            !measured.contains(service) || own.signal.mechanism == Mechanism::Waiting
        };
        let second = independent.get(1).filter(is_news)?;
        let all = graph.callers(service).count();
        let mut found = implicating(service, second, suffering.len() as f64 / all as f64);
        found.signal.text = format!(
            "{} of the {all} callers of {service} suffer at once; for one, {}",
            suffering.len(),
            second.signal.text
        );
        Some(found)
    };
    graph.services().filter_map(implicated).collect()
}

/// Adds what callers show of their callees.
///
/// `silent` are the services that show no sign of life in the window, and `measured` those whose responses were compared.
pub(crate) fn add_evidence(
    graph: &Graph,
    deviations: &mut Vec<Deviation>,
    silent: &BTreeSet<String>,
    measured: &BTreeSet<String>,
) {
    drop_idle(graph, deviations);
    drop_changed_requests(graph, deviations);
    follow_errors(graph, deviations, silent);
    let mut shared = shared_last_callees(deviations);
    shared.extend(shared_callees(graph, deviations, measured));
    deviations.append(&mut shared);
}

/// Drops a service's skipped steps if a caller's requests stop somewhere else. It is then only asked other things.
fn drop_changed_requests(graph: &Graph, deviations: &mut Vec<Deviation>) {
    let is_stop = |own: &Deviation| {
        own.signal.mechanism == Mechanism::Interrupted && own.signal.layer == Layer::Traces
    };
    let stops = deviations.iter().filter(|own| is_stop(own));
    let stops: Vec<_> = stops
        .map(|own| (own.service().to_owned(), own.points_to.clone()))
        .collect();
    deviations.retain(|own| {
        let is_caller =
            |service: &str| graph.callers(own.service()).any(|caller| caller == service);
        let of_callers = || stops.iter().filter(|(service, _)| is_caller(service));
        let is_pointed_to =
            of_callers().any(|(_, callee)| callee.as_deref() == Some(own.service()));
        !is_stop(own) || !own.is_of_some_requests || is_pointed_to || of_callers().next().is_none()
    });
}

/// Drops the silence in a service's logs if all its callers have stopped. It is then idle, and not dead.
fn drop_idle(graph: &Graph, deviations: &mut Vec<Deviation>) {
    let has_stopped = |own: &&Deviation| {
        !own.signal.mechanism.is_slowness() && own.signal.mechanism.weight() > 0.5
    };
    let stopped = deviations
        .iter()
        .filter(has_stopped)
        .filter(|own| own.line.is_none());
    let stopped: BTreeSet<String> = stopped.map(|own| own.service().to_owned()).collect();
    deviations.retain(|own| {
        let is_silence =
            own.signal.layer == Layer::Logs && own.signal.mechanism == Mechanism::Unavailable;
        let mut callers = graph.callers(own.service()).peekable();
        !is_silence || callers.peek().is_none() || !callers.all(|caller| stopped.contains(caller))
    });
}
