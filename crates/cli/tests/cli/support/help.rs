//! Reads what the binary offers from its help.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Desk;

static WRAPPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n {7,}"));
static FLAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^  (?:(?<short>-\w), |    )(?<long>--[\w-]+)(?<value> <)?"));
static ALIASES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[alias(?:es)?: ([^\]]+)\]"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

/// What one page of help offers.
#[derive(Default)]
struct Page {
    subcommands: Vec<String>,
    /// Its flags and arguments, worded as in a release's `command-line.txt`.
    offers: Vec<String>,
    arguments: usize,
}

impl Page {
    fn parse(help: &str) -> Self {
        let mut page = Self::default();
        let mut section = "";
        let help = WRAPPED.replace_all(help, " ");
        for line in help.lines() {
            let first_word = line.split_whitespace().next().unwrap_or_default();
            if !line.starts_with(' ') {
                section = line;
            } else if section == "Commands:" {
                page.subcommands.push(first_word.to_owned());
            } else if section == "Arguments:" {
                page.add_argument(first_word);
            } else {
                page.add_flag(line);
            }
        }
        page.subcommands.retain(|name| name != "help");
        page
    }

    fn add_argument(&mut self, placeholder: &str) {
        self.arguments += 1;
        let argument = format!("argument {}", self.arguments);
        if placeholder.starts_with('[') {
            self.offers.push(format!("{argument} may be left out"));
        }
        if placeholder.ends_with("...") {
            self.offers.push(format!("{argument} may be repeated"));
        }
        self.offers.push(argument);
    }

    fn add_flag(&mut self, line: &str) {
        let Some(flag) = FLAG.captures(line) else {
            return;
        };
        let long = &flag["long"];
        if flag.name("value").is_some() {
            self.offers.push(format!("{long} VALUE"));
        } else {
            self.offers.push(long.to_owned());
        }
        if let Some(short) = flag.name("short") {
            self.offers.push(format!("{} is {long}", short.as_str()));
        }
        if let Some(aliases) = ALIASES.captures(line) {
            for alias in aliases[1].split(", ") {
                self.offers.push(format!("{alias} is {long}"));
            }
        }
    }
}

/// One line for each subcommand of today's binary, and for each of their flags and arguments.
pub fn offered() -> BTreeSet<String> {
    let desk = Desk::new();
    let mut lines = BTreeSet::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let page = Page::parse(&desk.ok(&format!("{command} -h")));
        for offer in page.offers {
            lines.insert(format!("{command}: {offer}"));
        }
        for name in page.subcommands {
            commands.push(format!("{command} {name}").trim().to_owned());
        }
        lines.insert(command);
    }
    lines
}

#[test]
fn a_changed_flag_or_argument_changes_what_the_help_offers() {
    let help = "Arguments:\n  [FILE]...  A file\n\n\
                Options:\n  -o, --output <FILE>  Where [alias: --to]\n      --dry-run  Do not\n";
    let released = Page::parse(help).offers;
    for (before, after, lost) in [
        ("--dry-run", "--plan", "--dry-run"),
        ("--dry-run", "--dry-run <HOW>", "--dry-run"),
        ("--output <FILE>", "--output", "--output VALUE"),
        ("-o,", "   ", "-o is --output"),
        (" [alias: --to]", "", "--to is --output"),
        ("[FILE]", "<FILE>", "argument 1 may be left out"),
        ("...", "", "argument 1 may be repeated"),
    ] {
        let mut missing = released.clone();
        let changed = Page::parse(&help.replace(before, after)).offers;
        missing.retain(|offer| !changed.contains(offer));
        assert_eq!(missing, [lost]);
    }
}
