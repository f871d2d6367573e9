//! Stable tokens for the identifiers that a run knows, and their removal from text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;
use probative_core::{Error, Result};

use crate::patterns::{
    PUBLIC_NAME, WRITTEN_BY_US, remove_host_shapes, remove_relative_paths, remove_shapes,
};

/// Longer values are passages of text and not names. They get a token, but are not searched for.
const LONGEST_NAME: usize = 300;

const COMMON_DOMAINS: &str =
    "corp local internal intranet example test home prod cloud mail domain onmicrosoft";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Finding,
    Rule,
    Source,
    Organization,
    Connector,
    Agent,
    Host,
    User,
    /// A site's own word for a label, a verdict or a severity.
    Label,
    /// Any other entity, such as a file.
    Value,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Finding => "FINDING",
            Self::Rule => "RULE",
            Self::Source => "SOURCE",
            Self::Organization => "ORG",
            Self::Connector => "CONNECTOR",
            Self::Agent => "AGENT",
            Self::Host => "HOST",
            Self::User => "USER",
            Self::Label => "LABEL",
            Self::Value => "VALUE",
        }
    }
}

/// The text in lower case, with every character keeping its length, so that a match's place holds in the original.
fn folded(text: &str) -> String {
    let fold = |c: char| {
        c.to_lowercase()
            .next()
            .filter(|lower| lower.len_utf8() == c.len_utf8())
            .unwrap_or(c)
    };
    text.chars().map(fold).collect()
}

/// The part of a name that also stands alone.
///
/// web-1.corp.example is also called web-1, and CORP\alice and alice@corp.example are alice.
fn short_form(kind: Kind, name: &str) -> Option<&str> {
    match kind {
        Kind::Host if !name.starts_with(|c: char| c.is_ascii_digit()) => name.split('.').next(),
        Kind::User => name.rsplit('\\').next()?.split('@').next(),
        _ => None,
    }
}

/// Whether a part of a domain is likely to say whose the domain is.
fn names_an_organization(part: &str) -> bool {
    let is_common = COMMON_DOMAINS
        .split(' ')
        .any(|common| common.eq_ignore_ascii_case(part));
    part.len() > 3 && !is_common
}

/// Something that gets one token, however many names it has.
#[derive(Debug)]
struct Thing {
    kind: Kind,
    first_name: String,
}

#[derive(Debug)]
struct Name {
    folded: String,
    /// The position of its thing.
    thing: usize,
}

/// The identifiers of a run. Each kind is numbered in the order in which they were learned.
#[derive(Debug, Default)]
pub struct Redactor {
    things: Vec<Thing>,
    /// The position of each thing, by its kind and a folded name.
    by_name: HashMap<(Kind, String), usize>,
    /// Every name, in the order learned.
    names: Vec<Name>,
}

impl Redactor {
    /// Learns one thing under all of its names, such as a rule's id and its title.
    pub fn learn<'a>(&mut self, kind: Kind, names: impl IntoIterator<Item = &'a str>) {
        let mut thing = None;
        let mut domains = Vec::new();
        for name in names.into_iter().map(str::trim) {
            if name.is_empty() {
                continue;
            }
            let thing = *thing.get_or_insert_with(|| self.find_or_add(kind, name));
            self.add_name(kind, name, thing);
            if let Some(short) = short_form(kind, name) {
                self.add_name(kind, short, thing);
                let parts = name.split(['.', '\\', '@']);
                domains.extend(parts.filter(|part| !short.contains(part)));
            }
        }
        for domain in domains {
            if names_an_organization(domain) {
                self.learn(Kind::Organization, [domain]);
            }
        }
    }

    /// The position of the thing of this name, which is added if it is new.
    fn find_or_add(&mut self, kind: Kind, name: &str) -> usize {
        if let Some(thing) = self.by_name.get(&(kind, folded(name))) {
            return *thing;
        }
        self.things.push(Thing {
            kind,
            first_name: name.to_owned(),
        });
        self.things.len() - 1
    }

    /// A name that is already known keeps its thing.
    fn add_name(&mut self, kind: Kind, name: &str, thing: usize) {
        let key = (kind, folded(name));
        if name.is_empty() || self.by_name.contains_key(&key) {
            return;
        }
        self.by_name.insert(key, thing);
        self.names.push(Name {
            folded: folded(name),
            thing,
        });
    }

    /// The token of each thing, in their order.
    fn tokens(&self) -> Vec<String> {
        let taken: HashSet<&str> = self.names.iter().map(|name| name.folded.as_str()).collect();
        let mut numbers: HashMap<Kind, u64> = HashMap::new();
        let token = |thing: &Thing| loop {
            let number = numbers.entry(thing.kind).or_default();
            *number += 1;
            let token = format!("{}_{number}", thing.kind.prefix());
            // A site may really have a rule named rule_1.
            if !taken.contains(folded(&token).as_str()) {
                return token;
            }
        };
        self.things.iter().map(token).collect()
    }

    pub fn seal(mut self) -> Result<Sealed> {
        let tokens = self.tokens();
        self.names.retain(|name| {
            name.folded.len() <= LONGEST_NAME && name.folded.contains(char::is_alphanumeric)
        });
        let finder =
            AhoCorasick::new(self.names.iter().map(|name| &name.folded)).map_err(|error| {
                Error::unavailable("there are too many identifiers to search for").because(error)
            })?;
        Ok(Sealed {
            known: self,
            tokens,
            finder,
            used: BTreeMap::new(),
        })
    }
}

/// A known name in a text.
struct Occurrence {
    range: Range<usize>,
    /// The name's position among the known names.
    name: usize,
}

/// Whether no letter or digit joins the text in `range` to what stands around it.
fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let is_joined = |at: usize| {
        let is_word = |c: char| c.is_ascii_alphanumeric();
        text[..at].ends_with(is_word) && text[at..].starts_with(is_word)
    };
    !is_joined(range.start) && !is_joined(range.end)
}

/// Whether a name is too long or too odd to be part of an ordinary word.
fn is_distinctive(name: &str) -> bool {
    let is_mixed = name.contains(char::is_alphabetic) && !name.chars().all(char::is_alphabetic);
    name.len() >= 8 || (name.len() >= 5 && is_mixed)
}

/// Whether `range` is only a part of one of the public names, which are given in order.
fn is_within_public_name(public: &[Range<usize>], range: &Range<usize>) -> bool {
    let started = public.partition_point(|name| name.start <= range.start);
    public[..started]
        .last()
        .is_some_and(|name| name.end >= range.end && name != range)
}

/// A redactor that has learned all that it will.
pub struct Sealed {
    known: Redactor,
    tokens: Vec<String>,
    finder: AhoCorasick,
    /// The tokens that were written, with what they stand for.
    pub used: BTreeMap<String, String>,
}

impl Sealed {
    fn write(&mut self, thing: usize) -> String {
        self.used
            .entry(self.tokens[thing].clone())
            .or_insert_with(|| self.known.things[thing].first_name.clone());
        self.tokens[thing].clone()
    }

    pub fn token(&mut self, kind: Kind, name: &str) -> String {
        match self.known.by_name.get(&(kind, folded(name.trim()))) {
            Some(&thing) => self.write(thing),
            None => "[name]".to_owned(),
        }
    }

    /// Where known names stand in `text`: as whole words, or anywhere if they are distinctive.
    fn find(&self, text: &str) -> Vec<Occurrence> {
        let public: Vec<Range<usize>> = PUBLIC_NAME
            .find_iter(text)
            .map(|name| name.range())
            .collect();
        let folded = folded(text);
        let mut occurrences = Vec::new();
        for found in self.finder.find_overlapping_iter(&folded) {
            let range = found.range();
            let is_name = is_whole_word(&folded, &range) || is_distinctive(&folded[range.clone()]);
            if is_name && !is_within_public_name(&public, &range) {
                let name = found.pattern().as_usize();
                occurrences.push(Occurrence { range, name });
            }
        }
        occurrences.sort_unstable_by_key(|found| {
            (found.range.start, Reverse(found.range.end), found.name)
        });
        occurrences
    }

    fn replace_names(&mut self, text: &str) -> String {
        let mut redacted = String::new();
        let mut done = 0;
        for Occurrence { range, name } in self.find(text) {
            if range.start >= done {
                redacted.push_str(&text[done..range.start]);
                let name = &self.known.names[name];
                // A count that equals some rule's number must not give away which token is that rule's.
                if name.folded.bytes().all(|byte| byte.is_ascii_digit()) {
                    redacted.push_str("[number]");
                } else {
                    redacted.push_str(&self.write(name.thing));
                }
            }
            done = done.max(range.end);
        }
        redacted + &text[done..]
    }

    /// Redacts free text: known names, then patterns, then words that look like a machine's name.
    pub fn text(&mut self, text: &str) -> String {
        // Addresses and secrets are also removed first, since a token within one would spoil its shape.
        let text = remove_shapes(text.to_owned());
        let text = self.replace_names_outside_ours(&text);
        let text = remove_shapes(text);
        let text = remove_relative_paths(&text);
        let text = remove_host_shapes(&text, |word| self.used.contains_key(word));
        // Removing a word may leave a short name standing alone.
        self.replace_names_outside_ours(&text)
    }

    /// The stretches of `text` that redaction did not write, each with what it wrote after it.
    fn stretches<'a>(&self, text: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut stretches = Vec::new();
        let mut done = 0;
        for ours in WRITTEN_BY_US.find_iter(text) {
            let is_placeholder = ours.as_str().starts_with('[');
            if !is_placeholder && !self.used.contains_key(ours.as_str()) {
                continue;
            }
            stretches.push((&text[done..ours.start()], ours.as_str()));
            done = ours.end();
        }
        stretches.push((&text[done..], ""));
        stretches
    }

    fn replace_names_outside_ours(&mut self, text: &str) -> String {
        self.stretches(text)
            .into_iter()
            .map(|(theirs, ours)| self.replace_names(theirs) + ours)
            .collect()
    }

    /// Redacts a name that must keep its shape, such as a model's or a field's.
    pub fn name(&mut self, text: &str) -> String {
        let text = self.replace_names_outside_ours(&remove_shapes(text.to_owned()));
        self.replace_names_outside_ours(&text)
    }

    /// The kind of an identifier that is left in `text`.
    pub fn leak_in(&self, text: &str) -> Option<Kind> {
        let found = self
            .stretches(text)
            .into_iter()
            .find_map(|(theirs, _)| self.find(theirs).into_iter().next())?;
        let thing = self.known.names[found.name].thing;
        Some(self.known.things[thing].kind)
    }
}

#[cfg(test)]
mod tests;
