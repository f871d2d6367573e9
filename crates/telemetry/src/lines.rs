//! Turns one service's raw log lines into entries, each with its level, its pattern and its whole stack trace.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::levels::{Level, Scale};

const WORDS_OF_A_PATTERN: usize = 6;
/// A line that comes later than this after an entry's first is no part of it.
const LONGEST_ENTRY_SECONDS: f64 = 2.0;
const MOST_LINES_OF_AN_ENTRY: usize = 500;
const PYTHON_TRACEBACK: &str = "Traceback (most recent call last)";
/// How the further lines of a stack trace begin, in Java, .NET, JavaScript, Python and Go.
const TRACE_OPENINGS: [&str; 8] = [
    "at ",
    "Caused by:",
    "Suppressed:",
    "... ",
    "--- End of",
    "File \"",
    PYTHON_TRACEBACK,
    "goroutine ",
];

/// A line as its source gives it.
pub(crate) struct RawLine {
    pub time: f64,
    pub host: Option<Arc<str>>,
    pub level: Option<Arc<str>>,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct LogLine {
    pub time: f64,
    pub host: Option<Arc<str>>,
    pub level: Level,
    /// The message, and under it any stack trace.
    pub message: Arc<str>,
    /// A number that lines share when they differ only in their values and ids.
    pub pattern: u64,
}

/// Whether a word is likely to be the same in every line of its kind.
fn is_fixed(word: &&str) -> bool {
    let is_identifier = word.len() >= 8 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    word.chars().filter(char::is_ascii_digit).count() * 4 < word.len()
        && !is_identifier
        && word.contains(char::is_alphabetic)
}

fn pattern(message: &str) -> u64 {
    // Every Python traceback begins alike, and its last line tells them apart.
    let telling = match message.rsplit_once('\n') {
        Some((_, last)) if message.starts_with(PYTHON_TRACEBACK) => last,
        _ => message.lines().next().unwrap_or_default(),
    };
    let words = telling.split([' ', '\t', '=', ',', '"']).filter(is_fixed);
    let mut hasher = DefaultHasher::new();
    for word in words.take(WORDS_OF_A_PATTERN) {
        if word.is_ascii() {
            word.hash(&mut hasher);
        } else {
            let without_numbers = word.replace(|c: char| c.is_ascii_digit(), "");
            without_numbers.hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn opens_like_a_frame(line: &str) -> bool {
    let line = line.trim_start();
    TRACE_OPENINGS
        .iter()
        .any(|opening| line.starts_with(opening))
}

/// Whether a line begins with the name of an exception, as in `java.io.IOException: closed`.
fn names_an_exception(line: &str) -> bool {
    let first = line.split([':', ' ']).next().unwrap_or_default();
    first.ends_with("Exception") || (first.ends_with("Error") && first != "Error")
}

/// An entry whose lines are still being gathered.
struct Entry {
    first: RawLine,
    lines: usize,
    has_trace: bool,
    /// Whether a Python or Go trace is open. Those have lines of plain code between their frames.
    takes_any_line: bool,
}

impl Entry {
    fn new(first: RawLine) -> Self {
        Self {
            has_trace: first.message.lines().any(opens_like_a_frame),
            takes_any_line: first.message.strip_suffix(':') == Some(PYTHON_TRACEBACK),
            first,
            lines: 1,
        }
    }

    fn is_continued_by(&self, line: &RawLine) -> bool {
        let is_near = line.host == self.first.host
            && line.time - self.first.time <= LONGEST_ENTRY_SECONDS
            && self.lines < MOST_LINES_OF_AN_ENTRY;
        if !is_near {
            return false;
        }
        let has_no_level_of_its_own = line.level.is_none() || line.level == self.first.level;
        let message = &line.message;
        let is_first_exception = self.lines == 1
            && names_an_exception(message)
            && !names_an_exception(&self.first.message)
            && line.level.is_none();
        let is_inside_a_trace = self.takes_any_line
            && has_no_level_of_its_own
            && (names_an_exception(message) || Level::in_message(message).is_none());
        (opens_like_a_frame(message) && has_no_level_of_its_own)
            || is_first_exception
            || is_inside_a_trace
    }

    fn add(&mut self, line: &str) {
        if line.starts_with(PYTHON_TRACEBACK) || line.starts_with("goroutine ") {
            self.takes_any_line = true;
        } else if names_an_exception(line) {
            self.takes_any_line = false;
        }
        self.has_trace |= opens_like_a_frame(line);
        self.lines += 1;
        self.first.message.push('\n');
        self.first.message.push_str(line);
    }

    fn finish(self, scale: Scale) -> LogLine {
        let line = self.first;
        let stated = line.level.as_deref().and_then(|level| match level.parse() {
            Ok(number) => Some(scale.level(number)),
            Err(_) => Level::of_field(level),
        });
        let unstated = if self.has_trace && line.message.contains('\n') {
            Level::Error
        } else {
            Level::Ordinary
        };
        let level = stated.or_else(|| Level::in_message(&line.message));
        LogLine {
            time: line.time,
            host: line.host,
            level: level.unwrap_or(unstated),
            pattern: pattern(&line.message),
            message: line.message.into(),
        }
    }
}

/// The entries of one service's lines, in the order of time. Lines of one instant must be in the order of writing.
pub(crate) fn entries(mut lines: Vec<RawLine>) -> Vec<LogLine> {
    lines.sort_by(|a, b| a.time.total_cmp(&b.time));
    let numbers = lines
        .iter()
        .filter_map(|line| line.level.as_deref()?.parse().ok());
    let scale = Scale::of(numbers);
    let mut entries = Vec::with_capacity(lines.len());
    let mut open: Option<Entry> = None;
    for line in lines {
        match &mut open {
            Some(entry) if entry.is_continued_by(&line) => entry.add(&line.message),
            _ => {
                let ended = open.replace(Entry::new(line));
                entries.extend(ended.map(|entry| entry.finish(scale)));
            }
        }
    }
    entries.extend(open.map(|entry| entry.finish(scale)));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels_and_lengths(text: &str) -> Vec<(Level, usize)> {
        let raw = |line: &str| RawLine {
            time: 0.0,
            host: None,
            level: None,
            message: line.trim().to_owned(),
        };
        let entries = entries(text.lines().map(raw).collect());
        let shape = |line: &LogLine| (line.level, line.message.lines().count());
        entries.iter().map(shape).collect()
    }

    #[test]
    fn a_java_trace_joins_the_line_that_logged_it() {
        let text = "ERROR could not charge
            java.lang.IllegalStateException: closed
            at shop.Ledger.charge(Ledger.java:41)
            Caused by: java.io.IOException: reset
            ... 12 more
            served";
        assert_eq!(
            levels_and_lengths(text),
            [(Level::Error, 5), (Level::Ordinary, 1)]
        );
    }

    #[test]
    fn a_python_traceback_is_one_error_though_it_names_no_level() {
        let text = "Traceback (most recent call last):
            File \"/app/price.py\", line 3, in price
            return total / count
            ZeroDivisionError: division by zero
            served";
        assert_eq!(
            levels_and_lengths(text),
            [(Level::Error, 4), (Level::Ordinary, 1)]
        );
    }

    #[test]
    fn lines_that_differ_only_in_values_share_a_pattern() {
        assert_eq!(pattern("no order 17"), pattern("no order 2048"));
        assert_ne!(pattern("no order 17"), pattern("no basket 17"));
    }
}
