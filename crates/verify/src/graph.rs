//! The services that the data knows, and which calls which.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::fold;

#[derive(Default)]
pub(crate) struct Graph {
    pub services: BTreeSet<String>,
    callees: BTreeMap<String, BTreeSet<String>>,
    callers: BTreeMap<String, BTreeSet<String>>,
}

/// The services that can be reached from `start` along these edges.
fn reachable<'a>(edges: &'a BTreeMap<String, BTreeSet<String>>, start: &str) -> BTreeSet<&'a str> {
    let mut seen = BTreeSet::new();
    let mut open = Vec::from_iter(edges.get(start));
    while let Some(neighbours) = open.pop() {
        for service in neighbours {
            if seen.insert(service.as_str()) {
                open.extend(edges.get(service));
            }
        }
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
    let text = text.to_lowercase();
    let service = service.to_lowercase();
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
            let wanted = spell(name);
            let mut alike = self
                .services
                .iter()
                .filter(|service| spell(service) == wanted);
            let first = alike.next()?;
            alike.next().is_none().then_some(first.as_str())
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

    /// The services that this one calls, directly or through others.
    pub fn below(&self, service: &str) -> BTreeSet<&str> {
        reachable(&self.callees, service)
    }

    /// The services that call this one, directly or through others.
    pub fn above(&self, service: &str) -> BTreeSet<&str> {
        reachable(&self.callers, service)
    }
}
