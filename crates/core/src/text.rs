//! Small operations on text that people typed, or that we show to them.

use serde_json::Value;

use crate::error::Result;

/// The form in which names and labels are compared: letter case, spaces and punctuation are ignored.
pub fn fold(text: &str) -> String {
    // Every value of a history comes through here, and nearly all are ASCII.
    if text.is_ascii() {
        let mut folded = text.as_bytes().to_ascii_lowercase();
        folded.retain(u8::is_ascii_alphanumeric);
        return String::from_utf8(folded).unwrap_or_default();
    }
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The data of each server-sent event that has any.
pub fn event_data(stream: &str) -> Vec<String> {
    let data_of = |event: &str| {
        let lines = event.lines().filter_map(|line| line.strip_prefix("data:"));
        let lines: Vec<&str> = lines
            .map(|data| data.strip_prefix(' ').unwrap_or(data))
            .collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    };
    let stream = stream.replace("\r\n", "\n");
    stream.split("\n\n").filter_map(data_of).collect()
}

/// Whether a character can move the cursor, start an escape sequence or reorder what is shown.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that a terminal shows and does not obey. Line breaks are kept.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c != '\n' && is_unprintable(c) {
                char::REPLACEMENT_CHARACTER
            } else {
                c
            }
        })
        .collect()
}

/// At most `max` characters on one line, with an ellipsis where text was dropped.
pub fn excerpt(text: &str, max: usize) -> String {
    let mut chars = text
        .trim()
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    let mut kept: String = chars.by_ref().take(max).collect();
    if chars.next().is_some() {
        kept.push('…');
    }
    printable(&kept)
}

/// A user's value as a message shows it.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", excerpt(text, 80))
}

/// A word that can be pasted into a shell and stays one word.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.=/:".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// A whole number with thousands separators.
pub fn count(n: u64) -> String {
    let digits = n.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A number with three significant digits, or with all its whole digits if it has more.
pub fn number(value: f64) -> String {
    let decimals = if value == 0.0 {
        0.0
    } else {
        (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0)
    };
    let text = format!("{value:.*}", decimals as usize);
    if text.contains('.') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

/// A count with its noun, as in "1 finding" and "1,200 findings".
pub fn plural(n: u64, noun: &str) -> String {
    let ending = if n == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", count(n))
}

/// The items of a JSON list. Any other value has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The trimmed text of a JSON string, number or boolean. Empty text counts as absent.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim())
            .filter(|text| !text.is_empty())
            .map(str::to_owned),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Text that a spreadsheet shows and does not take for a formula. One leading apostrophe is never the text's own.
pub fn spreadsheet_cell(text: &str) -> String {
    let starts = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '\''];
    if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(starts) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// The same JSON, with the characters escaped that a terminal would obey.
pub fn inert_json(json: String) -> String {
    let needs_escape = |c: char| c >= '\u{7f}' && is_unprintable(c);
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json;
    }
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        if needs_escape(c) {
            inert.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            inert.push(c);
        }
    }
    inert
}

/// Whether `text` is `pattern`, whatever the letter case, where `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let text = text.to_lowercase();
    let mut pieces = pattern.split('*');
    let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}

/// JSON between tags. `<` is escaped, so no text inside can close the tag or open one.
pub fn marked(tag: &str, data: &impl serde::Serialize) -> Result<String> {
    let json = serde_json::to_string(data)?.replace('<', "\\u003c");
    Ok(format!("<{tag}>\n{json}\n</{tag}>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_not_printable() {
        assert_eq!(
            printable("a\u{1b}[2J\u{202e}b\nc"),
            "a\u{fffd}[2J\u{fffd}b\nc"
        );
    }

    #[test]
    fn a_shell_word_survives_quotes() {
        assert_eq!(shell_word("it's $(bad)"), r"'it'\''s $(bad)'");
        assert_eq!(shell_word("a=b"), "a=b");
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!(
            [0, 999, 9987, 1_000_000].map(count),
            ["0", "999", "9,987", "1,000,000"]
        );
    }

    #[test]
    fn only_a_star_is_special() {
        assert!(fits("SCAN-*", "scan-01"));
        assert!(fits("*a*b", "xaab"));
        assert!(fits("*", ""));
        assert!(!fits("10.0.0.5", "10.0.0.50"));
        assert!(!fits("a.c", "abc"));
        assert!(!fits("ab*ba", "aba"));
    }
}
