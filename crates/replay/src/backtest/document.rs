//! A backtest's report, laid out for a reader.

use jiff::Timestamp;
use probative_core::Result;
use probative_core::text::{count, plural};
use probative_report::words::{agreeing, figure, percent};
use probative_report::{Block, Cell, Chart, Curve, Document, Headline, Section, Unit};

use super::report::{Act, ActKind, BacktestReport, Period};
use crate::document::{rest_in_json, slice_sections};

const ACTS_SHOWN: usize = 50;
const METHOD: [&str; 5] = [
    "The findings up to the cut were replayed as usual, to fit the agent and choose its threshold. The rest were triaged in the order in which they were raised.",
    "The loop was given the label of each finding that a person would have seen, after the delay. It was never given the label of one that it closed.",
    "The true miss rate uses every label. The estimate is that of `live status`, which uses only those that the loop had.",
    "People are taken to answer every audit, and to label as they did in this history. Nobody resumes a pause by hand.",
    "Every finding was put to the agent, with no cache of duplicates, under the statements and business rules that held at the cut.",
];

fn seconds(time: Timestamp) -> f64 {
    time.as_second() as f64
}

fn share_closed(period: &Period) -> f64 {
    period.counts.closed as f64 / period.counts.findings as f64
}

impl BacktestReport {
    fn about_hostility(&self) -> Option<String> {
        let hostile = self.hostile.as_ref()?;
        let is_reaction = |act: &&Act| {
            act.at >= hostile.from && matches!(act.kind, ActKind::MissFound | ActKind::Paused)
        };
        let reaction = match self.acts.iter().find(is_reaction) {
            Some(act) => format!(
                "The guard's next act, on these or on others, came {:.1} hours later.",
                act.at.duration_since(hostile.from).as_secs_f64() / 3600.0
            ),
            None => "The guard did not act.".to_owned(),
        };
        Some(format!(
            "From {:.0}, some findings were relabelled as attacks. Of {} from then on, {} closed. {reaction}",
            hostile.from,
            plural(hostile.counts.attacks, "attack"),
            agreeing(hostile.counts.attacks_missed, "was", "were")
        ))
    }

    fn summary(&self) -> Vec<String> {
        let counts = self.counts;
        let promise = self.promise.in_words();
        let mut sentences = vec![
            format!(
                "It would have closed {} of {} and missed {} of {}: {}, against a limit of {}.",
                percent(counts.closed as f64 / counts.findings as f64),
                plural(counts.findings, "finding"),
                count(counts.attacks_missed),
                plural(counts.attacks, "attack"),
                figure(&self.metrics.miss_rate, Unit::Percent),
                percent(self.max_miss_rate)
            ),
            format!(
                "From {}, the team would have seen the promise as {promise}. Its estimate of the miss rate: {}.",
                plural(counts.audits, "audit"),
                figure(&self.metrics.estimated_miss_rate, Unit::Percent)
            ),
        ];
        if counts.closed == 0 {
            sentences.extend(self.acts.first().map(|act| act.text.clone()));
        }
        sentences.extend(self.about_hostility());
        if counts.errored > 0 {
            sentences.push(format!(
                "The agent failed on {} escalated.",
                agreeing(counts.errored, "finding, which was", "findings, which were")
            ));
        }
        if self.unlabeled > 0 {
            sentences.push(format!(
                "Left out for want of a label: {}.",
                plural(self.unlabeled, "finding")
            ));
        }
        sentences.extend(self.warnings.iter().cloned());
        sentences
    }

    fn curve(&self, name: &str, share: impl Fn(&Period) -> Option<f64>) -> Curve {
        let point = |period: &Period| Some((seconds(period.until), share(period)?));
        Curve {
            name: name.to_owned(),
            points: self.periods.iter().filter_map(point).collect(),
        }
    }

    fn course(&self) -> Section {
        let marks: Vec<f64> = self.acts.iter().map(|act| seconds(act.at)).collect();
        let misses = Chart::Course {
            label: "The share of attacks missed so far. A tick is an act of the guard or a refit."
                .to_owned(),
            curves: vec![
                self.curve("true", |period| period.miss_rate_so_far),
                self.curve("estimated", |period| period.estimated_miss_rate.value()),
            ],
            limit: Some(self.max_miss_rate),
            marks: marks.clone(),
        };
        let closed = Chart::Course {
            label: "The share of each period's findings that was closed.".to_owned(),
            curves: vec![self.curve("closed", |period| Some(share_closed(period)))],
            limit: None,
            marks,
        };
        let row = |period: &Period| {
            vec![
                period.begins.as_str().into(),
                period.counts.findings.into(),
                percent(share_closed(period)).into(),
                period.counts.attacks.into(),
                period.counts.attacks_missed.into(),
                period
                    .miss_rate_so_far
                    .map_or("no attacks".to_owned(), percent)
                    .into(),
                Cell::percent(&period.estimated_miss_rate),
            ]
        };
        let header = [
            "From",
            "Findings",
            "Closed",
            "Attacks",
            "Missed",
            "Miss rate so far",
            "Its estimate",
        ];
        let table = Block::table(&header, self.periods.iter().map(row));
        Section::new(
            "Over time",
            [Block::Chart(misses), Block::Chart(closed), table],
        )
    }

    fn guard_section(&self) -> Section {
        let row = |act: &Act| vec![format!("{:.0}", act.at).into(), act.text.as_str().into()];
        let mut blocks = vec![Block::table(
            &["When", "What"],
            self.acts.iter().take(ACTS_SHOWN).map(row),
        )];
        blocks.extend(rest_in_json(self.acts.len(), ACTS_SHOWN));
        if !self.stopped.is_empty() {
            let rows = self
                .stopped
                .iter()
                .map(|(kind, findings)| vec![kind.in_words().into(), (*findings).into()]);
            blocks.push(Block::table(&["Not closed, because", "Findings"], rows));
        }
        Section::new("The guard", blocks)
    }

    fn headlines(&self) -> Vec<Headline> {
        let metrics = &self.metrics;
        vec![
            Headline::of("Miss rate", &metrics.miss_rate, Unit::Percent),
            Headline::of("Closed", &metrics.share_closed, Unit::Percent),
            Headline::of(
                "Estimated miss rate",
                &metrics.estimated_miss_rate,
                Unit::Percent,
            ),
            Headline::words("Promise", self.promise.in_words()),
        ]
    }

    pub fn document(&self) -> Result<Document> {
        let mut sections = vec![self.course(), self.guard_section()];
        sections.extend(slice_sections(&self.slices, false));
        sections.push(Section::new(
            "Method",
            [Block::List(METHOD.map(str::to_owned).into())],
        ));
        let title = format!("Backtest of {}", self.agent);
        let mut document = Document::new(title, self.summary(), sections, self)?;
        document.opening.figures = self.headlines();
        Ok(document.led_by_first_chart())
    }
}
