//! Holds what a conclusion says happened against the evidence. Blaming the right service does not make the rest true.

use crate::names::{means, names, tokens};
use crate::prose::sentences;
use crate::signal::{Mechanism, Signal};
use crate::words::Words;

/// Words that claim no more than that a service is in trouble.
const NO_CLAIM: &str = "\
    a an the this that it its is are was were be been being has have had s of in on at to for with and or as which \
    so there here we i our think believe* seem* appear* look* like probabl* likely maybe may might could perhaps \
    possibl* most very too high* low* suspect* service* svc pod pods app application component dependency backend \
    instance* root cause* culprit origin* source fault* blame* responsible problem* issue* trouble* incident alert* \
    wrong broken bad unhealthy degrad* down unavailable unreachable dead fail* error* 5xx exception* slow* latency \
    timeout* timing time* out return* respon* request* call* overload* busy stuck struggl* own itself downstream \
    upstream spike* surge* elevated increas* hit rose rise* raised climb* jump* went got gets keeps kept run* ran start* stop* cannot can does did \
    tag check* resource* health* missing exist* point* someone misconfig* refus* up all some many lot* heavy sudden* sharp* real main actual* \
    roll back 可能 服务 故障 根因";
/// The words after which a sentence goes on to a cause.
const CAUSAL: [&str; 7] = [
    " because ",
    " due to ",
    " by ",
    " after ",
    " from ",
    " following ",
    " since ",
];
/// The words of a clause that denies something, advises, or tells what followed.
const NOT_ASSERTED: &str =
    "so causing not no isn without should consider recommend* suggest* flat normal fine";
/// Words that say how a resource was used.
const OF_USE: &str = "saturat* bound pegged maxed exhaust* usage use* using utili* load* pressure leak* growth grow* \
                      limit* contention hog* burn* stress* starv* loop* delay* loss i o 饱和";
/// A word of the claim is in the evidence if so many of its first letters are.
const STEM_LENGTH: usize = 5;

/// A part of a conclusion that the evidence does not show.
pub(super) enum Unshown {
    Mechanism(Mechanism),
    /// The conclusion's own words, of which the evidence says nothing.
    Words(String),
}

/// What a conclusion says, and the services of which it may speak.
pub(super) struct Claim<'a> {
    pub text: &'a str,
    /// Whether the whole text is about the mechanism. Otherwise only its sentences about the blamed service are.
    pub is_mechanism: bool,
    pub blamed: &'a str,
    pub services: &'a [String],
}

fn shows(evidence: &[&Signal], mechanism: Mechanism) -> bool {
    let is_shown_by = |signal: &&Signal| {
        let words = signal.text.replace(&signal.object, "");
        signal.mechanism == mechanism
            || (signal.mechanism == Mechanism::Configuration && mechanism == Mechanism::Change)
            || (signal.mechanism != Mechanism::InCode
                && Mechanism::named_in(&words).contains(&mechanism))
    };
    evidence.iter().any(is_shown_by)
}

/// The clauses of a sentence, each with whether it gives the cause of the one before.
fn clauses(sentence: &str) -> Vec<(&str, bool)> {
    let mut clauses: Vec<(&str, bool)> = sentence
        .split([',', '(', ')'])
        .map(|part| (part, false))
        .collect();
    for words in CAUSAL {
        let mut split = Vec::new();
        for (clause, is_cause) in clauses {
            let parts = clause.split(words).enumerate();
            split.extend(parts.map(|(position, part)| (part, is_cause || position > 0)));
        }
        clauses = split;
    }
    clauses
}

impl Claim<'_> {
    /// A clause without the names of services, which claim nothing.
    fn without_services(&self, clause: &str) -> String {
        let mut rest = clause.to_owned();
        for service in self
            .services
            .iter()
            .map(String::as_str)
            .chain([self.blamed])
        {
            let naming = tokens(clause).filter(|token| means(token, service));
            rest = naming.fold(rest, |rest, token| rest.replace(token, ""));
            if names(&rest, service) {
                rest = rest.replace(service, "");
            }
        }
        rest
    }

    fn is_about_the_blamed(&self, sentence: &str) -> bool {
        self.is_mechanism
            || names(sentence, self.blamed)
            || tokens(sentence).any(|token| means(token, self.blamed))
    }

    /// The first part of the claim that the evidence does not show.
    pub fn unshown_by(&self, evidence: &[&Signal]) -> Option<Unshown> {
        let mut told: Vec<&str> = sentences(self.text).collect();
        if told.iter().any(|own| self.is_about_the_blamed(own)) {
            told.retain(|own| self.is_about_the_blamed(own));
        }
        let texts: Vec<&str> = evidence.iter().map(|signal| signal.text.as_str()).collect();
        let in_evidence = texts.join(" ").to_lowercase();
        let is_new = |word: &&str| {
            let stem: String = word.chars().take(STEM_LENGTH).collect();
            !in_evidence.contains(&stem) && Mechanism::named_in(word).is_empty()
        };
        let plain_words = format!("{NO_CLAIM} {OF_USE}");
        let mut is_any_shown = false;
        let mut unexplained = Vec::new();
        for (clause, is_cause) in told.into_iter().flat_map(clauses) {
            let rest = self.without_services(clause);
            let words = Words::of(&rest);
            if words.has_any(NOT_ASSERTED) {
                continue;
            }
            let named = Mechanism::named_in(&rest);
            if let Some(unshown) = named.iter().find(|own| !shows(evidence, **own)) {
                return Some(Unshown::Mechanism(*unshown));
            }
            is_any_shown |= !named.is_empty();
            let known = if named.is_empty() {
                NO_CLAIM
            } else {
                &plain_words
            };
            let new_words: Vec<&str> = words.others_than(known).filter(is_new).collect();
            if !new_words.is_empty() {
                unexplained.push((new_words.join(" "), is_cause || !named.is_empty()));
            }
        }
        // Beside a mechanism that is shown, other clauses only tell what followed, unless they give it a cause.
        unexplained.retain(|(_, is_cause)| *is_cause || !is_any_shown);
        let (words, _) = unexplained.pop()?;
        Some(Unshown::Words(words))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signal::Layer;

    fn is_shown(text: &str) -> bool {
        let surge = Signal::new("ledger", Layer::Metrics, Mechanism::Cpu, 1.0);
        let surge = surge.told("", "ledger cpu reached 97%".to_owned(), String::new());
        let claim = Claim {
            text,
            is_mechanism: false,
            blamed: "ledger",
            services: &["checkout".to_owned(), "queue-master".to_owned()],
        };
        claim.unshown_by(&[&surge]).is_none()
    }

    #[test]
    fn a_claim_of_no_more_than_the_evidence_shows_stands() {
        for text in [
            "Probably the ledger service.",
            "The pod ledger-7d9f8-abcde is slow, so queue-master fails.",
            "Checkout is slow because ledger's CPU is saturated, which delays every order.",
            "ledger is out of CPU, not memory.",
            "ledger is CPU-bound, and we should restart it.",
        ] {
            assert!(is_shown(text), "{text}");
        }
    }

    #[test]
    fn a_mechanism_that_the_evidence_does_not_show_does_not_stand_whether_or_not_it_is_a_known_one()
    {
        for text in [
            "ledger was hit by ransomware",
            "ledger's certificate expired",
            "ledger ran out of disk",
            "ledger's CPU is saturated by a cryptominer",
            "ledger has high CPU and a memory leak",
            "Ransomware drove up the CPU of ledger",
        ] {
            assert!(!is_shown(text), "{text}");
        }
    }
}
