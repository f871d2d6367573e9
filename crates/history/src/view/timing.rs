//! Finds the times and the durations from which the close time follows.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{Span, SpanRelativeTo, Timestamp, Unit};
use probative_core::ClosedFinding;

use super::sample::{Cell, Sample, nearly_always};
use crate::time::{ParsedTime, TimeOptions};

const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;
/// The seconds in each unit that a bare number may count.
const UNITS: [f64; 7] = [1e-9, 1e-6, 1e-3, 1.0, MINUTE, 3600.0, DAY];
/// A field none of whose first cells is a time is not read further.
const CELLS_TRIED: usize = 5;
/// The most fields with times from which a duration is tried.
const MOST_STARTS: usize = 12;

/// A time in seconds for some of the sample's findings, by their positions.
type Times = BTreeMap<usize, f64>;

fn seconds(time: Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

/// A field's times, if it holds times: once with the day first where that is open, and once with the month first.
fn times_in(cells: &[Cell]) -> Option<[Times; 2]> {
    let options = TimeOptions::default();
    let mut day_first = Times::new();
    let mut month_first = Times::new();
    for (tried, cell) in cells.iter().enumerate() {
        if tried == CELLS_TRIED && day_first.is_empty() {
            return None;
        }
        for time in cell.texts.iter().filter_map(|text| options.read(text)) {
            let meanings = match time {
                ParsedTime::Either {
                    day_first,
                    month_first,
                } => [day_first, month_first],
                ParsedTime::Certain(time)
                | ParsedTime::DayFirst(time)
                | ParsedTime::MonthFirst(time) => [time; 2],
            };
            for (times, meaning) in [&mut day_first, &mut month_first].into_iter().zip(meanings) {
                let latest = times.entry(cell.row).or_insert(f64::MIN);
                *latest = latest.max(seconds(meaning));
            }
        }
    }
    Some([day_first, month_first]).filter(|[times, _]| !times.is_empty())
}

fn offsets(times: &Times, from: &Times) -> Vec<f64> {
    let offset = |(row, time): (&usize, &f64)| Some(time - from.get(row)?);
    times.iter().filter_map(offset).collect()
}

/// Whether the times stand at one distance from the others, as a copy in another zone or a date of expiry does.
fn keep_step(times: &Times, others: &Times) -> bool {
    let are_dates = times.values().all(|time| time % DAY == 0.0);
    let width = if are_dates { DAY } else { 5.0 * MINUTE };
    let mut offsets = offsets(times, others);
    offsets.sort_by(f64::total_cmp);
    let within = |(at, first): (usize, &f64)| {
        offsets[at..].partition_point(|offset| *offset < first + width)
    };
    let most = offsets.iter().enumerate().map(within).max().unwrap_or(0);
    nearly_always(most, offsets.len())
}

/// A length of time, and how far its rounding may put it off.
struct Length {
    seconds: f64,
    slack: f64,
}

/// Reads a duration. A bare number counts `unit` seconds.
fn length_of(text: &str, unit: f64) -> Option<Length> {
    if let Ok(number) = text.replace(',', ".").parse::<f64>() {
        let fraction = text.split_once(['.', ',']).map_or("", |(_, digits)| digits);
        let decimals = fraction.trim_end_matches('0').len() as i32;
        return Some(Length {
            seconds: number * unit,
            slack: (unit / 10f64.powi(decimals)).max(MINUTE),
        });
    }
    if unit != 1.0 || !text.starts_with(|c: char| c.is_ascii_digit() || c == 'P') {
        return None;
    }
    // .NET and Kusto write a day and two hours as 1.02:00:00.
    let spelled = match text.split_once('.') {
        Some((days, clock)) if clock.contains(':') => format!("{days}d {clock}"),
        _ if text.starts_with('P') => text.to_owned(),
        _ => text.to_lowercase(),
    };
    let span: Span = spelled.parse().ok()?;
    let seconds = span
        .total((Unit::Second, SpanRelativeTo::days_are_24_hours()))
        .ok()?;
    let slack = (seconds / 20.0).max(MINUTE);
    Some(Length { seconds, slack })
}

struct Clocks {
    closed: Times,
    raised: Times,
}

impl Clocks {
    /// Whether the close time can be told from these times better than from the time of raising.
    fn follows_from_time(&self, times: &Times) -> bool {
        if keep_step(times, &self.raised) {
            return false;
        }
        // Where the time of raising stands in for the close time, a later time may be the real one.
        let latest = if self.closed == self.raised {
            365.0 * DAY
        } else {
            DAY
        };
        let offsets = offsets(times, &self.closed);
        let soon_after = offsets
            .iter()
            .filter(|offset| (-MINUTE..latest).contains(*offset));
        keep_step(times, &self.closed) || nearly_always(soon_after.count(), offsets.len())
    }

    /// Whether the lengths are the time from `start` to the closing.
    fn follows_from_lengths(&self, lengths: &[(usize, Length)], start: &Times) -> bool {
        let mut tried = 0;
        let mut hits = Vec::new();
        let mut are_exact = true;
        for (row, length) in lengths {
            let (Some(start), Some(closed)) = (start.get(row), self.closed.get(row)) else {
                continue;
            };
            tried += 1;
            let error = (closed - start - length.seconds).abs();
            if error <= length.slack {
                hits.push(length.seconds.to_bits());
                are_exact &= error < 1.0;
            }
        }
        let distinct: BTreeSet<&u64> = hits.iter().collect();
        nearly_always(hits.len(), tried) && (distinct.len() >= 3 || are_exact)
    }

    fn follows_from_duration(&self, cells: &[Cell], starts: &[&Times]) -> bool {
        let has_digit = |cell: &Cell| cell.texts[0].contains(|c: char| c.is_ascii_digit());
        if !cells.iter().take(CELLS_TRIED).any(has_digit) {
            return false;
        }
        UNITS.into_iter().any(|unit| {
            let read = |cell: &Cell| Some((cell.row, length_of(&cell.texts[0], unit)?));
            let mut lengths: Vec<(usize, Length)> = cells.iter().filter_map(read).collect();
            // A count of 0 or 1 would fit any alert that was closed within a day.
            lengths.retain(|(_, length)| length.seconds >= 2.0 * length.slack);
            starts
                .iter()
                .any(|start| self.follows_from_lengths(&lengths, start))
        })
    }
}

/// Whether a field's texts quote the minute of the closing, as a line of an audit trail does.
fn quotes_close_time(cells: &[Cell], findings: &[ClosedFinding]) -> bool {
    let minute = |time: Timestamp| time.strftime("%Y-%m-%d %H:%M").to_string();
    let quotes = |cell: &&Cell| {
        let closed = &findings[cell.row];
        let closing = minute(closed.closure.closed_at);
        let holds =
            |text: &String| text.contains(&closing) || text.contains(&closing.replace(' ', "T"));
        cell.texts.iter().any(holds) && closed.finding.created_at.map(minute) != Some(closing)
    };
    let may_quote = cells.iter().take(CELLS_TRIED).any(|cell| quotes(&cell));
    may_quote && nearly_always(cells.iter().filter(quotes).count(), cells.len())
}

/// The paths of the fields from which the close time follows.
pub(super) fn find(sample: &Sample) -> BTreeSet<String> {
    let mut clocks = Clocks {
        closed: Times::new(),
        raised: Times::new(),
    };
    for (row, closed) in sample.findings.iter().enumerate() {
        clocks.closed.insert(row, seconds(closed.closure.closed_at));
        if let Some(created_at) = closed.finding.created_at {
            clocks.raised.insert(row, seconds(created_at));
        }
    }
    let mut found = BTreeSet::new();
    let mut shown_times = Vec::new();
    for (path, cells) in &sample.fields {
        let Some(meanings) = times_in(cells) else {
            continue;
        };
        if meanings.iter().any(|times| clocks.follows_from_time(times)) {
            found.insert(path.clone());
        } else {
            shown_times.extend(meanings);
        }
    }
    shown_times.dedup();
    let mut starts: Vec<&Times> = shown_times.iter().take(MOST_STARTS).collect();
    starts.push(&clocks.raised);
    starts.retain(|times| !times.is_empty());
    for (path, cells) in &sample.fields {
        let is_duration = !starts.is_empty() && clocks.follows_from_duration(cells, &starts);
        if is_duration || quotes_close_time(cells, &sample.findings) {
            found.insert(path.clone());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_in_each_spelling() {
        for text in [
            "93600",
            "26:00:00",
            "1.02:00:00",
            "P1DT2H",
            "1d 2h",
            "1 Day 2 Hours",
        ] {
            assert_eq!(length_of(text, 1.0).unwrap().seconds, 93_600.0, "{text}");
        }
    }
}
