//! How grave a log line is, whichever way its logger says so.

use std::collections::BTreeMap;

const WORDS_SEARCHED: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Ordinary,
    Warning,
    Error,
}

impl Level {
    fn of_word(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "error" | "err" | "fatal" | "critical" | "crit" | "severe" | "panic" | "emerg"
            | "emergency" | "alert" => Some(Self::Error),
            "warn" | "warning" => Some(Self::Warning),
            "info" | "information" | "debug" | "trace" | "notice" | "normal" => {
                Some(Self::Ordinary)
            }
            _ => None,
        }
    }

    /// The level in a field of its own, where loggers also write short forms that are ordinary words elsewhere.
    pub(crate) fn of_field(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "e" | "f" | "fail" | "ftl" | "eror" | "erro" | "fata" | "dpanic" => Some(Self::Error),
            "w" | "wrn" => Some(Self::Warning),
            "i" | "d" | "inf" | "dbg" | "dbug" => Some(Self::Ordinary),
            _ => Self::of_word(text),
        }
    }

    /// The level that the first words of a message name.
    pub(crate) fn in_message(message: &str) -> Option<Self> {
        // glog writes a letter and the date, as in `E0105`, and .NET a short form and a colon.
        let first = message.split(' ').next().unwrap_or_default();
        let letter = first.trim_end_matches(|c: char| c.is_ascii_digit());
        let short_form = first
            .strip_suffix(':')
            .or((first.len() == letter.len() + 4).then_some(letter));
        if let Some(level) = short_form.and_then(Self::of_field) {
            return Some(level);
        }
        let words = message.split(|c: char| !c.is_alphabetic());
        let words = words.filter(|word| !word.is_empty());
        words.take(WORDS_SEARCHED).find_map(Self::of_word)
    }
}

/// A numbering of levels. They overlap, so one service's lines together show which it uses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    /// From 0, an emergency, to 7.
    Syslog,
    /// From 1 to 24, with information at 9.
    OpenTelemetry,
    /// Tens, with information at 20.
    Python,
    /// Tens, with information at 30. Bunyan has the same.
    Pino,
    /// Hundreds, with information at 200.
    Monolog,
    /// Ten thousands, with information at 20,000.
    Logback,
}

impl Scale {
    pub fn of(levels: impl Iterator<Item = u32>) -> Self {
        let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
        for level in levels {
            *counts.entry(level).or_default() += 1;
        }
        let count = |level: u32| counts.get(&level).copied().unwrap_or(0);
        match counts.keys().last().copied().unwrap_or(0) {
            0..=7 => Self::Syslog,
            8..=24 if counts.keys().any(|level| level % 10 != 0) => Self::OpenTelemetry,
            8..=99 if count(20) > count(30) && count(60) == 0 => Self::Python,
            8..=99 => Self::Pino,
            100..=999 => Self::Monolog,
            _ => Self::Logback,
        }
    }

    pub fn level(self, number: u32) -> Level {
        let (is_error, is_warning) = match self {
            Self::Syslog => (number <= 3, number == 4),
            Self::OpenTelemetry => (number >= 17, number >= 13),
            Self::Python => (number >= 40, number >= 30),
            Self::Pino => (number >= 50, number >= 40),
            Self::Monolog => (number >= 400, number >= 300),
            Self::Logback => (number >= 40_000, number >= 30_000),
        };
        if is_error {
            Level::Error
        } else if is_warning {
            Level::Warning
        } else {
            Level::Ordinary
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loggers_numbers_are_read_on_its_own_scale() {
        for [info, warning, error] in [
            [30, 40, 50],
            [20, 30, 40],
            [6, 4, 3],
            [9, 13, 17],
            [200, 300, 400],
            [20_000, 30_000, 40_000],
        ] {
            let scale = Scale::of([info, info, info, warning, error].into_iter());
            assert_eq!(
                [info, warning, error].map(|number| scale.level(number)),
                [Level::Ordinary, Level::Warning, Level::Error],
                "{scale:?}"
            );
        }
    }
}
