//! Numbers as spreadsheets write them, with either decimal mark and with groups of thousands.

use probative_core::text::quoted;
use probative_core::{Error, Result};

/// Whether `mark` could separate thousands here, as in 1,234 and not in 0,123 or 1,23.
fn may_group(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).split(mark);
    groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.bytes().take_while(u8::is_ascii_digit).count() == 3)
}

/// The decimal mark, where this number alone shows it.
fn decimal_mark(text: &str) -> Option<char> {
    let last = text.chars().rfind(|c| matches!(c, ',' | '.'))?;
    let other = if last == ',' { '.' } else { ',' };
    match text.matches(last).count() {
        1 => (text.contains(other) || !may_group(text, last)).then_some(last),
        _ => Some(other),
    }
}

/// Takes the decimal mark from the whole column. Where nothing shows it, a point is decimal and a comma is refused.
pub(crate) fn reader<'a>(
    cells: impl Iterator<Item = &'a Option<String>>,
) -> impl Fn(&str) -> Result<Option<f64>> + 'static {
    let shown = cells.flatten().find_map(|text| decimal_mark(text));
    move |text: &str| {
        let refused = |why: &str| Err(Error::input(format!("{} {why}", quoted(text))));
        let Some(decimal) = decimal_mark(text)
            .or(shown)
            .or((!text.contains(',')).then_some('.'))
        else {
            return refused(
                "may have a decimal comma or a thousands one; save the numbers without thousands separators",
            );
        };
        let grouping = if decimal == ',' { '.' } else { ',' };
        match text
            .replace([grouping, ' ', '\u{a0}', '\u{202f}', '\''], "")
            .replace(',', ".")
            .parse::<f64>()
        {
            Ok(number) if !text.contains(grouping) || may_group(text, grouping) => {
                Ok(Some(number).filter(|number| number.abs() < 1e100))
            }
            _ if ["null", "none", "na", "n/a", "-"].contains(&text.to_lowercase().as_str()) => {
                Ok(None)
            }
            _ => refused("is not a number"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_of(column: &[&str]) -> Result<Option<f64>> {
        let cells: Vec<_> = column.iter().map(|text| Some((*text).to_owned())).collect();
        reader(cells.iter())(column[0])
    }

    #[test]
    fn the_column_decides_what_a_mark_means() {
        for (column, expected) in [
            (&["1,695", "2.5"][..], 1695.0),
            (&["1,695", "2,5"], 1.695),
            (&["1.695", "2,5"], 1695.0),
            (&["1.695", "2"], 1.695),
            (&["1,695", "1,000,000"], 1695.0),
            (&["-1.234,5"], -1234.5),
            (&["1\u{a0}695"], 1695.0),
            (&["0,125"], 0.125),
            (&["1.5e-3"], 0.0015),
        ] {
            assert_eq!(first_of(column).unwrap(), Some(expected), "{column:?}");
        }
    }

    #[test]
    fn a_comma_that_could_mean_either_is_refused_and_so_is_a_version() {
        assert!(
            first_of(&["1,695", "174"])
                .unwrap_err()
                .message
                .contains("decimal comma")
        );
        assert!(first_of(&["1.2.3"]).is_err());
    }
}
