//! Makes a text that fits a schema's `pattern`, since a model that is held to the schema can write no other.

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

const LONGEST: usize = 200;
/// A class gives the first of these that it holds, so that the text is easy to read.
const PREFERRED: [char; 3] = ['7', 'X', 'x'];

fn member_of(class: &Class) -> Option<char> {
    let Class::Unicode(class) = class else {
        return None;
    };
    let ranges = class.ranges();
    let is_held = |c: &char| {
        ranges
            .iter()
            .any(|range| (range.start()..=range.end()).contains(c))
    };
    let first = ranges.first()?.start();
    Some(PREFERRED.into_iter().find(is_held).unwrap_or(first))
}

fn sample(hir: &Hir) -> Option<String> {
    let text = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).ok()?,
        HirKind::Class(class) => member_of(class)?.to_string(),
        HirKind::Capture(group) => sample(&group.sub)?,
        HirKind::Alternation(choices) => sample(choices.last()?)?,
        HirKind::Concat(parts) => parts.iter().map(sample).collect::<Option<String>>()?,
        HirKind::Repetition(repeated) => {
            let times = repeated.min.max(1) as usize;
            sample(&repeated.sub)?.repeat(times.min(LONGEST + 1))
        }
    };
    (text.len() <= LONGEST).then_some(text)
}

pub(super) fn fits(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

/// `None` for a pattern with look-around or a back-reference, or one that only a long text fits.
pub(super) fn text_for(pattern: &str) -> Option<String> {
    let text = sample(&regex_syntax::parse(pattern).ok()?)?;
    fits(pattern, &text).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_fits_its_pattern_or_there_is_none() {
        assert_eq!(text_for("^ORD-[0-9]{5}$").unwrap(), "ORD-77777");
        assert_eq!(text_for(r"^(DE|FR)\d{2}[A-F]+$").unwrap(), "FR77A");
        assert_eq!(text_for(r"^(?!0)\d+$"), None);
        assert_eq!(text_for("^(a{1000}){1000}$"), None);
    }
}
