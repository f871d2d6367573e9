//! Finds the service that a conclusion in prose blames, with no model.

use std::collections::BTreeMap;

use crate::graph::Graph;
use crate::names::{names, tokens};
use crate::words::Words;

/// The words of a clause that blames what it names.
const BLAMING: &str = "root cause* culprit fault faulty blame* origin* because due probabl* likely \
                       suspect* real actual* rollback roll revert 根因 原因";
/// The words of a clause that clears what it names.
const CLEARING: &str = "victim* not no isn healthy normal fine unaffected ruled innocent symptom* initial* \
                        affected impacted 受害 正常";
/// The words after which a sentence goes on to its cause.
const TO_THE_CAUSE: [&str; 5] = [" because ", " due to ", " caused by ", " since ", " by "];

/// What a conclusion's prose says of the services in the data.
pub(crate) enum Blame {
    One(String),
    /// It names these, and singles out none.
    Several(Vec<String>),
    Nobody,
}

/// The sentences of a text, where a line's end or a semicolon ends one too.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', ';', '。', '；']);
    let sentences = lines.flat_map(|line| line.split(". "));
    sentences.map(str::trim).filter(|own| !own.is_empty())
}

/// The services that a text names, also by a pod or with a namespace.
pub(crate) fn services_in<'a>(graph: &'a Graph, text: &str) -> Vec<&'a str> {
    let mut found: Vec<&str> = graph.services().filter(|own| names(text, own)).collect();
    found.extend(tokens(text).filter_map(|token| graph.resolve(token)));
    found.sort_unstable();
    found.dedup();
    found
}

/// The clauses of a sentence, each with whether it gives the cause of the one before.
fn clauses(sentence: &str) -> Vec<(&str, bool)> {
    let mut splits = TO_THE_CAUSE
        .iter()
        .filter_map(|words| sentence.split_once(words));
    let parts = match splits.next() {
        Some((effect, cause)) => vec![(effect, false), (cause, true)],
        None => vec![(sentence, false)],
    };
    let mut clauses = Vec::new();
    for (part, is_cause) in parts {
        let pieces = part
            .split([',', '，'])
            .flat_map(|piece| piece.split(" but "));
        for (position, piece) in pieces.enumerate() {
            clauses.push((piece, is_cause && position == 0));
        }
    }
    clauses
}

/// Each mention counts for a service, and more in a clause that blames. One in a clause that clears counts against it.
pub(crate) fn blame_in(prose: &str, graph: &Graph, alerted: &str) -> Blame {
    let mut points: BTreeMap<&str, i32> = BTreeMap::new();
    // A heading such as "Root cause" names nothing, and lends its weight to what is named next.
    let mut is_announced = false;
    for (clause, is_cause) in sentences(prose).flat_map(clauses) {
        let words = Words::of(clause);
        let is_blaming = is_cause || words.has_any(BLAMING);
        let named = services_in(graph, clause);
        if named.is_empty() {
            is_announced |= is_blaming;
            continue;
        }
        let is_blaming = is_blaming || std::mem::take(&mut is_announced);
        // That a service is not responding is a charge, and no acquittal.
        let is_clearing =
            words.has_any(CLEARING) && !is_cause && !words.has_any("responding ready reachable");
        for service in named {
            // The alert's own service is named in any account of it, so it earns a point less.
            let habit = i32::from(service == alerted);
            *points.entry(service).or_default() += match (is_clearing, is_blaming) {
                (true, _) => -4,
                (false, true) => 4 - habit,
                (false, false) => 1 - habit,
            };
        }
    }
    let most = points.values().copied().max().filter(|most| *most >= 0);
    let leaders = points.iter().filter(|(_, own)| Some(**own) == most);
    let mut leaders: Vec<String> = leaders.map(|(name, _)| (*name).to_owned()).collect();
    match leaders.len() {
        0 => Blame::Nobody,
        1 => Blame::One(leaders.remove(0)),
        _ => Blame::Several(leaders),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blamed(prose: &str) -> Vec<String> {
        let mut graph = Graph::default();
        graph.add_call("checkout", "payments");
        graph.add_call("payments", "ledger");
        match blame_in(prose, &graph, "checkout") {
            Blame::One(name) => vec![name],
            Blame::Several(names) => names,
            Blame::Nobody => Vec::new(),
        }
    }

    #[test]
    fn the_blamed_service_is_told_from_the_others_that_are_named() {
        for prose in [
            "Probably the payment service.",
            "Checkout is slow because shop/payments is not responding.",
            "## Root cause\nThe pod payments-7d9f8-abcde fails. ledger saw a few retries.",
            "It is not ledger, but payments.",
            "checkout is only a victim of the outage. Roll back payments.",
        ] {
            assert_eq!(blamed(prose), ["payments"], "{prose}");
        }
    }

    #[test]
    fn prose_that_singles_out_nobody_blames_nobody() {
        assert_eq!(blamed("Either ledger or payments."), ["ledger", "payments"]);
        assert!(blamed("The mainframe, I think.").is_empty());
    }
}
