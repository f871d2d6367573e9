//! The services that the data knows, and which calls which.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::fold;

#[derive(Default)]
pub(crate) struct Graph {
    pub services: BTreeSet<String>,
    callees: BTreeMap<String, BTreeSet<String>>,
    callers: BTreeMap<String, BTreeSet<String>>,
}

fn closure<'a>(edges: &'a BTreeMap<String, BTreeSet<String>>, start: &str) -> BTreeSet<&'a str> {
    let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(edges.get(start)));
    while let Some(next) = open.pop() {
        open.extend(
            next.iter()
                .filter(|service| seen.insert(service.as_str()))
                .filter_map(|service| edges.get(service)),
        );
    }
    seen
}

fn stem(name: &str) -> String {
    let name = fold(name);
    name.strip_suffix("service")
        .or(name.strip_suffix("svc"))
        .unwrap_or(&name)
        .to_owned()
}

/// Whether a text names a service, as a whole word.
pub(crate) fn names(text: &str, service: &str) -> bool {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let (text, service) = (text.to_lowercase(), service.to_lowercase());
    !service.is_empty()
        && text.match_indices(&service).any(|(at, _)| {
            !text[..at].ends_with(is_part) && !text[at + service.len()..].starts_with(is_part)
        })
}

impl Graph {
    pub fn add_call(&mut self, caller: &str, callee: &str) {
        self.services.extend([caller.to_owned(), callee.to_owned()]);
        if caller != callee {
            self.callees
                .entry(caller.to_owned())
                .or_default()
                .insert(callee.to_owned());
            self.callers
                .entry(callee.to_owned())
                .or_default()
                .insert(caller.to_owned());
        }
    }

    /// A name as the data spells it, if exactly one service is meant.
    pub fn resolve(&self, name: &str) -> Option<&str> {
        let spellings: [fn(&str) -> String; 3] = [str::to_owned, fold, stem];
        spellings.iter().find_map(|spell| {
            match self
                .services
                .iter()
                .filter(|service| spell(service) == spell(name))
                .collect::<Vec<_>>()[..]
            {
                [only] => Some(only.as_str()),
                _ => None,
            }
        })
    }

    pub fn callees(&self, service: &str) -> impl Iterator<Item = &str> {
        self.callees
            .get(service)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    pub fn callers(&self, service: &str) -> impl Iterator<Item = &str> {
        self.callers
            .get(service)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    pub fn below(&self, service: &str) -> BTreeSet<&str> {
        closure(&self.callees, service)
    }

    pub fn above(&self, service: &str) -> BTreeSet<&str> {
        closure(&self.callers, service)
    }
}
