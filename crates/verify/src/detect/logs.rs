//! Reduces lines to patterns, and finds errors that are new and steps that have gone missing.

use std::collections::{BTreeMap, HashMap};

use probative_core::text::excerpt;
use probative_telemetry::{LogLine, Period, Read};

use super::{LEAST_STRENGTH, between, skipping};
use crate::signal::{Layer, Mechanism, Signal};

const WORDS_OF_A_PATTERN: usize = 6;
const LEAST_NOVELTY: f64 = 0.3;
const SHORTEST_BASELINE: f64 = 20.0;
/// With fewer ordinary lines than this, their number says nothing of the load.
const LINES_FOR_LOAD: usize = 20;

/// 1 for an error, less for a warning. A line without a level is read by its first words.
pub(crate) fn gravity(line: &LogLine) -> f64 {
    let of_word = |word: &str| match word.to_lowercase().as_str() {
        "error" | "err" | "fatal" | "critical" | "crit" | "severe" | "panic" | "emerg"
        | "alert" => Some(1.0),
        "warn" | "warning" => Some(0.6),
        "info" | "debug" | "trace" | "notice" => Some(0.0),
        _ => None,
    };
    of_word(&line.level)
        .or_else(|| {
            line.message
                .split(|c: char| !c.is_alphabetic())
                .filter(|word| !word.is_empty())
                .take(8)
                .find_map(of_word)
        })
        .unwrap_or(0.0)
}

fn is_fixed(word: &&str) -> bool {
    let is_identifier = word.len() >= 8 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    word.chars().filter(char::is_ascii_digit).count() * 4 < word.len()
        && !is_identifier
        && word.contains(char::is_alphabetic)
}

/// Its first words that are not numbers or ids.
fn pattern(message: &str) -> String {
    let words = message
        .split([' ', '\t', '\n', '=', ',', '"'])
        .filter(is_fixed)
        .take(WORDS_OF_A_PATTERN);
    words
        .map(|word| {
            if word.is_ascii() {
                word.to_owned()
            } else {
                word.replace(|c: char| c.is_ascii_digit(), "")
            }
        })
        .collect::<Vec<_>>()
        .join(" ")
}

/// The longest run of plain words in a message, which is likely to stand in the code as it is.
pub(crate) fn literal_part(message: &str) -> Option<String> {
    let runs = message
        .lines()
        .next()?
        .split(|c: char| !c.is_alphabetic() && c != ' ');
    runs.map(str::trim)
        .filter(|run| run.contains(' ') && run.len() >= 8)
        .max_by_key(|run| run.len())
        .map(|run| run.chars().take(80).collect())
}

struct Pattern<'a> {
    /// Before the window, and in it.
    counts: [usize; 2],
    gravity: f64,
    sample: &'a LogLine,
}

/// One service's lines.
#[derive(Default)]
pub(crate) struct Findings {
    pub counts: [usize; 2],
    pub has_baseline: bool,
    /// The strongest first, each with a raw line.
    pub signals: Vec<(Signal, String)>,
    /// Errors that are no more frequent than before.
    pub chronic: Vec<String>,
    /// For each pattern of errors: the lines that the baseline would have given, and those in the window.
    errors: HashMap<String, [f64; 2]>,
}

impl Findings {
    /// Whether the window has a warning or an error that the baseline has not, however few times.
    pub fn has_unseen_error(&self) -> bool {
        self.errors
            .values()
            .any(|[expected, seen]| *expected == 0.0 && *seen > 0.0)
    }
}

/// An error that moves from service to service is news only where there is more of it than any had before.
pub(crate) fn novelty(line: &str, own: &Findings, all: &[&Findings]) -> f64 {
    let key = pattern(line);
    let most = all
        .iter()
        .filter_map(|findings| Some(findings.errors.get(&key)?[0]))
        .fold(0.0, f64::max);
    match own.errors.get(&key) {
        Some([expected, seen]) if most > *expected => {
            between(seen / most, 1.5, 8.0).max(LEAST_NOVELTY)
        }
        _ => 1.0,
    }
}

pub(crate) fn analyse(
    object: &str,
    read: &Read<LogLine>,
    seconds_before: f64,
    window: &Period,
) -> Findings {
    let (mut patterns, mut numbers, mut successions) =
        (Vec::<Pattern<'_>>::new(), HashMap::new(), BTreeMap::new());
    let mut previous = None;
    for line in &read.rows {
        let (side, gravity) = (usize::from(line.time >= window.start), gravity(line));
        let number = *numbers
            .entry((pattern(&line.message), gravity > 0.0))
            .or_insert_with(|| {
                patterns.push(Pattern {
                    counts: [0, 0],
                    gravity,
                    sample: line,
                });
                patterns.len() - 1
            });
        patterns[number].counts[side] += 1;
        patterns[number].sample = line;
        if let Some(before) = previous
            .replace(number)
            .filter(|before| side == 0 && *before != number)
        {
            *successions.entry((before, number)).or_insert(0) += 1;
        }
    }
    let total = |side: usize, is_counted: fn(&&Pattern<'_>) -> bool| {
        patterns
            .iter()
            .filter(is_counted)
            .map(|pattern| pattern.counts[side])
            .sum::<usize>()
    };
    let ordinary = [0, 1].map(|side| total(side, |pattern| pattern.gravity == 0.0));
    let mut findings = Findings {
        counts: [0, 1].map(|side| total(side, |_| true)),
        has_baseline: seconds_before >= SHORTEST_BASELINE,
        ..Findings::default()
    };
    let load = match ordinary {
        [before, during] if before.min(during) >= LINES_FOR_LOAD => during as f64 / before as f64,
        _ => (window.end - window.start) / seconds_before.max(SHORTEST_BASELINE),
    };
    findings.errors = (patterns.iter().filter(|found| found.gravity > 0.0))
        .map(|found| {
            (
                pattern(&found.sample.message),
                [found.counts[0] as f64 * load, found.counts[1] as f64],
            )
        })
        .collect();
    let mut add = |mechanism, strength: f64, figure: usize, text: String, sample: &LogLine| {
        let signal = Signal {
            object: object.to_owned(),
            layer: Layer::Logs,
            mechanism,
            strength,
            source: read.source.clone(),
            text,
            figure: figure.to_string(),
        };
        findings
            .signals
            .extend((strength >= LEAST_STRENGTH).then(|| (signal, sample.message.clone())));
        strength >= LEAST_STRENGTH
    };
    for Pattern {
        counts: [before, during],
        gravity,
        sample,
    } in patterns
        .iter()
        .filter(|pattern| pattern.gravity > 0.0 && pattern.counts[1] > 0)
    {
        let (seen, quoted) = (*during as f64, excerpt(&sample.message, 300));
        // Without a baseline, a new error cannot be told from one that is always there.
        let (strength, against) = match findings.has_baseline {
            true => {
                let expected = (*before as f64 + 0.25) * load;
                (
                    between(seen / expected, 2.5, 8.0).min(between(seen - expected, 1.0, 8.0)),
                    format!(
                        "against {before} in {:.0} s of earlier logs",
                        seconds_before
                    ),
                )
            }
            false => (
                0.5 * between(seen, 1.0, 8.0),
                "with no earlier lines to compare".to_owned(),
            ),
        };
        if !add(
            Mechanism::Errors,
            strength * gravity,
            *during,
            format!("{object} logged this {during} times, {against}: {quoted}"),
            sample,
        ) {
            findings
                .chronic
                .push(format!("Not new, at {during} times {against}: {quoted}"));
        }
    }
    for ((first, next), together) in successions {
        let (first, next) = (&patterns[first], &patterns[next]);
        // The next step came only after the first, and after at least half of them.
        let share = next.counts[0] as f64 / first.counts[0] as f64;
        let is_paired = together * 10 >= next.counts[0] * 7
            && (0.5..=1.1).contains(&share)
            && next.gravity == 0.0;
        let [begun, kept] = [first.counts[1], next.counts[1]];
        if is_paired {
            let text = format!(
                "{object} logged a step {begun} times and the one that used to follow it only {kept} times: {}",
                excerpt(&next.sample.message, 240)
            );
            add(
                Mechanism::Interrupted,
                skipping(together, kept, (begun as f64 * share.min(1.0)) as usize),
                kept,
                text,
                next.sample,
            );
        }
    }
    findings
        .signals
        .sort_by(|a, b| b.0.weight().total_cmp(&a.0.weight()));
    findings
}
