//! Stable tokens for the identifiers that a run knows, and their removal from text.

use std::collections::{BTreeMap, HashMap};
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

/// Lower case, with every character keeping its length, so that a match's place holds in the original.
fn folded(text: &str) -> String {
    let fold = |c: char| {
        c.to_lowercase()
            .next()
            .filter(|lower| lower.len_utf8() == c.len_utf8())
            .unwrap_or(c)
    };
    text.chars().map(fold).collect()
}

/// The identifiers of a run. Each kind is numbered in the order in which they were learned.
#[derive(Debug, Default)]
pub struct Redactor {
    /// Each thing's kind and first spelling.
    things: Vec<(Kind, String)>,
    by_name: HashMap<(Kind, String), usize>,
    /// Every folded name with its thing, in the order learned.
    names: Vec<(String, usize)>,
}

impl Redactor {
    /// Learns one thing under all of its names, such as a rule's id and its title.
    pub fn learn<'a>(&mut self, kind: Kind, names: impl IntoIterator<Item = &'a str>) {
        let (mut thing, mut domains) = (None, Vec::new());
        for name in names
            .into_iter()
            .map(str::trim)
            .filter(|name| !name.is_empty())
        {
            // web-1.corp.example is also called web-1, and CORP\alice and alice@corp.example are alice.
            let short = match kind {
                Kind::Host if !name.starts_with(|c: char| c.is_ascii_digit()) => {
                    name.split('.').next()
                }
                Kind::User => name
                    .rsplit('\\')
                    .next()
                    .and_then(|name| name.split('@').next()),
                _ => None,
            };
            domains.extend(short.into_iter().flat_map(|short| {
                name.split(['.', '\\', '@'])
                    .filter(move |part| !short.contains(part))
            }));
            for spelling in [Some(name), short]
                .into_iter()
                .flatten()
                .filter(|spelling| !spelling.is_empty())
            {
                let known = self.by_name.get(&(kind, folded(spelling))).copied();
                let at = *thing.get_or_insert_with(|| {
                    known.unwrap_or_else(|| {
                        self.things.push((kind, name.to_owned()));
                        self.things.len() - 1
                    })
                });
                if known.is_none() {
                    self.by_name.insert((kind, folded(spelling)), at);
                    self.names.push((folded(spelling), at));
                }
            }
        }
        // The rest of such a name usually says whose it is.
        for domain in domains.into_iter().filter(|part| {
            part.len() > 3
                && !COMMON_DOMAINS
                    .split(' ')
                    .any(|common| common.eq_ignore_ascii_case(part))
        }) {
            self.learn(Kind::Organization, [domain]);
        }
    }

    pub fn seal(mut self) -> Result<Sealed> {
        let is_taken: std::collections::HashSet<&str> =
            self.names.iter().map(|(name, _)| name.as_str()).collect();
        let mut numbers: HashMap<Kind, u64> = HashMap::new();
        let token = |(kind, _): &(Kind, String)| loop {
            let number = numbers
                .entry(*kind)
                .and_modify(|number| *number += 1)
                .or_insert(1);
            let token = format!("{}_{number}", kind.prefix());
            // A site may really have a rule named rule_1.
            if !is_taken.contains(folded(&token).as_str()) {
                return token;
            }
        };
        let tokens: Vec<String> = self.things.iter().map(token).collect();
        self.names
            .retain(|(name, _)| name.len() <= LONGEST_NAME && name.contains(char::is_alphanumeric));
        let finder = AhoCorasick::new(self.names.iter().map(|(name, _)| name));
        let finder = finder.map_err(|error| {
            Error::unavailable(format!(
                "there are too many identifiers to search for: {error}"
            ))
        })?;
        Ok(Sealed {
            known: self,
            tokens,
            finder,
            used: BTreeMap::new(),
        })
    }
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
            .or_insert_with(|| self.known.things[thing].1.clone());
        self.tokens[thing].clone()
    }

    pub fn token(&mut self, kind: Kind, name: &str) -> String {
        self.known
            .by_name
            .get(&(kind, folded(name.trim())))
            .copied()
            .map_or("[name]".to_owned(), |thing| self.write(thing))
    }

    /// Where known names stand in `text`: as whole words, or anywhere if they could not be part of an ordinary one.
    fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let public: Vec<Range<usize>> = PUBLIC_NAME
            .find_iter(text)
            .map(|name| name.range())
            .collect();
        let folded = folded(text);
        let is_name = |range: &Range<usize>| {
            let name = &folded[range.clone()];
            let joins = |inside: Option<char>, outside: Option<char>| {
                inside
                    .zip(outside)
                    .is_some_and(|(a, b)| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric())
            };
            let is_whole =
                !joins(
                    name.chars().next(),
                    folded[..range.start].chars().next_back(),
                ) && !joins(name.chars().next_back(), folded[range.end..].chars().next());
            let is_distinctive = name.len() >= 8
                || (name.len() >= 5
                    && name.contains(char::is_alphabetic)
                    && !name.chars().all(char::is_alphabetic));
            let around = public
                .partition_point(|public| public.start <= range.start)
                .checked_sub(1)
                .map(|at| &public[at]);
            (is_whole || is_distinctive)
                && !around.is_some_and(|public| public.end >= range.end && public != range)
        };
        let mut found: Vec<_> = self
            .finder
            .find_overlapping_iter(&folded)
            .map(|found| (found.range(), found.pattern().as_usize()))
            .filter(|(range, _)| is_name(range))
            .collect();
        found.sort_unstable_by_key(|(range, name)| {
            (range.start, std::cmp::Reverse(range.end), *name)
        });
        found
    }

    fn replace_names(&mut self, text: &str) -> String {
        let (mut redacted, mut done) = (String::new(), 0);
        for (range, name) in self.find(text) {
            if range.start >= done {
                redacted.push_str(&text[done..range.start]);
                let (name, thing) = &self.known.names[name];
                // A count that equals some rule's number must not give away which token is that rule's.
                let replacement = if name.bytes().all(|byte| byte.is_ascii_digit()) {
                    "[number]".to_owned()
                } else {
                    self.write(*thing)
                };
                redacted.push_str(&replacement);
            }
            done = done.max(range.end);
        }
        redacted + &text[done..]
    }

    /// Known names, then patterns, then words that look like a machine's name.
    pub fn text(&mut self, text: &str) -> String {
        // Addresses and secrets are also removed first, since a token within one would spoil its shape.
        let text = remove_relative_paths(&remove_shapes(
            self.replace_names_outside_ours(&remove_shapes(text.to_owned())),
        ));
        let text = remove_host_shapes(&text, |word| self.used.contains_key(word));
        // Removing a word may leave a short name standing alone.
        self.replace_names_outside_ours(&text)
    }

    /// The stretches of `text` that redaction did not write, each with what it wrote after it.
    fn stretches<'a>(&self, text: &'a str) -> Vec<(&'a str, &'a str)> {
        let (mut stretches, mut done) = (Vec::new(), 0);
        for ours in WRITTEN_BY_US.find_iter(text).filter(|found| {
            found.as_str().starts_with('[') || self.used.contains_key(found.as_str())
        }) {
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

    /// For a name that must keep its shape, such as a model's or a field's.
    pub fn name(&mut self, text: &str) -> String {
        let text = self.replace_names_outside_ours(&remove_shapes(text.to_owned()));
        self.replace_names_outside_ours(&text)
    }

    /// The kind of an identifier that is left in `text`.
    pub fn leak_in(&self, text: &str) -> Option<Kind> {
        let (_, name) = self
            .stretches(text)
            .into_iter()
            .find_map(|(theirs, _)| self.find(theirs).into_iter().next())?;
        Some(self.known.things[self.known.names[name].1].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(names: &[(Kind, &str)], text: &str) -> String {
        let mut redactor = Redactor::default();
        names
            .iter()
            .for_each(|(kind, name)| redactor.learn(*kind, [*name]));
        redactor.seal().unwrap().text(text)
    }

    #[test]
    fn known_names_become_tokens_in_any_case_and_short_form() {
        let names = [
            (Kind::Host, "Vault.corp.example"),
            (Kind::User, "CORP\\Ülla"),
            (Kind::User, "bo"),
            (Kind::Organization, "北方电力"),
        ];
        assert_eq!(
            redacted(&names, "ÜLLA and Bo, both on VAULT, at 北方电力公司"),
            "USER_1 and USER_2, both on HOST_1, at ORG_1公司"
        );
        assert_eq!(
            redacted(
                &[(Kind::User, "CONTOSO\\jm")],
                "(CONTOSO\\jm, JM) of Contoso"
            ),
            "(USER_1, USER_1) of ORG_1"
        );
    }

    #[test]
    fn patterns_and_host_shapes_are_removed() {
        for (text, expected) in [
            (
                "from 10.1.2.3:443, 10[.]1[.]2[.]3 and fe80::1ff:1",
                "from [address], [address] and [address]",
            ),
            (
                "mail a.b@x.example or see hxxps://x.example/a?b=c now",
                "mail [email] or see [url] now",
            ),
            (
                r"ran C:\Program Files\Acme\a.exe and /home/x/.ssh/id as LAB\eve",
                "ran [path] and [path] as [path]",
            ),
            (
                "password: hunter2 with Bearer abcdefghijklmnop",
                "[secret] with [secret]",
            ),
            ("ran with --password sunshine", "ran with [secret]"),
            (
                "then fin-db-07, PAY-GW, srv42 and wiki.corp were reached",
                "then [name], [name], [name] and [name] were reached",
            ),
        ] {
            assert_eq!(redacted(&[], text), expected);
        }
    }

    #[test]
    fn public_names_and_ordinary_words_stay_readable() {
        let text = "SHA-256 of an x86-64 build, CVE-2026-1234, RFC-1918, T1059.001 and/or a well-known sign-in, e.g. the 3rd in 24h. Basic authentication, then cmd.exe and rundll32 on Office365.";
        assert_eq!(
            redacted(
                &[
                    (Kind::Rule, "256"),
                    (Kind::Finding, "1234"),
                    (Kind::User, "x86")
                ],
                text
            ),
            text
        );
    }

    #[test]
    fn a_token_is_never_a_real_name_and_a_number_gives_no_token_away() {
        assert_eq!(
            redacted(
                &[(Kind::Rule, "rule_1"), (Kind::Rule, "12")],
                "rule_1 fired 12 times"
            ),
            "RULE_2 fired [number] times"
        );
    }
}
