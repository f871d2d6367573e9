//! Numbers as spreadsheets write them, with either decimal mark and with groups of thousands.

use probative_core::text::quoted;
use probative_core::{Error, Result};

/// Whether `mark` could separate thousands here, as in 1,234 and not in 0,123 or 1,23.
fn may_group(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).split(mark);
    let first = groups.next().unwrap_or_default();
    let has_three_digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(has_three_digits)
}

/// The decimal mark, where this number alone shows it.
fn decimal_mark(text: &str) -> Option<char> {
    let last = text.chars().rfind(|c| matches!(c, ',' | '.'))?;
    let other = if last == ',' { '.' } else { ',' };
    if text.matches(last).count() > 1 {
        return Some(other);
    }
    let is_decimal = text.contains(other) || !may_group(text, last);
    is_decimal.then_some(last)
}

/// How the numbers of one column are written.
pub(super) struct NumberFormat {
    /// The decimal mark, if any cell shows it.
    decimal: Option<char>,
}

impl NumberFormat {
    pub fn of_column<'a>(mut cells: impl Iterator<Item = &'a str>) -> Self {
        Self {
            decimal: cells.find_map(decimal_mark),
        }
    }

    /// Reads a cell. Where nothing shows the decimal mark, a point is decimal and a comma is refused.
    pub fn read(&self, cell: Option<&str>) -> Result<Option<f64>> {
        let Some(text) = cell else {
            return Ok(None);
        };
        let refused = |why: &str| Error::input(format!("{} {why}", quoted(text)));
        let decimal = decimal_mark(text).or(self.decimal);
        if decimal.is_none() && text.contains(',') {
            return Err(refused(
                "may have a decimal comma or a thousands one; \
                 save the numbers without thousands separators",
            ));
        }
        let grouping = if decimal == Some(',') { '.' } else { ',' };
        let ungrouped = text.replace([grouping, ' ', '\u{a0}', '\u{202f}', '\''], "");
        let is_well_grouped = !text.contains(grouping) || may_group(text, grouping);
        if is_well_grouped && let Ok(number) = ungrouped.replace(',', ".").parse::<f64>() {
            return Ok(Some(number).filter(|number| number.abs() < 1e100));
        }
        if ["null", "none", "na", "n/a", "-"].contains(&text.to_lowercase().as_str()) {
            return Ok(None);
        }
        Err(refused("is not a number"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_of(column: &[&str]) -> Result<Option<f64>> {
        NumberFormat::of_column(column.iter().copied()).read(Some(column[0]))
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
