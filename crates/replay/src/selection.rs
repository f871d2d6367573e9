//! How many findings each labelled row of a file of verdicts stands for.

use probative_core::text::{count, plural};
use probative_core::{message, option};
use probative_history::{RecordedVerdict, Selection};
use probative_report::words::agreeing;

use crate::unit::Reference;

/// Closed findings must be labelled at least this often, next to the others, to need no held-out ones.
const LEAST_RELATIVE_LABELLING: f64 = 0.9;
/// How far a sample's weights may be from the size of the window that they are said to stand for.
const WEIGHT_TOLERANCE: f64 = 0.02;

#[derive(Debug, Clone)]
pub(crate) enum Weighting {
    /// Each row stands for itself.
    Equal,
    /// Each row has a `sample_weight`.
    Stated,
    /// The `checked` held-out rows stand for the `unchecked` findings that triage closed or would have, too.
    HeldOut { checked: u64, unchecked: u64 },
    /// The weights cannot be known. The text gives the cause and the fix.
    Unknown(String),
}

#[derive(Default)]
struct Rows {
    all: u64,
    labelled: u64,
}

impl Rows {
    fn add(&mut self, is_labelled: bool) {
        self.all += 1;
        self.labelled += u64::from(is_labelled);
    }

    fn unlabelled(&self) -> u64 {
        self.all - self.labelled
    }

    fn share_labelled(&self) -> f64 {
        self.labelled as f64 / self.all.max(1) as f64
    }
}

impl Weighting {
    pub fn of_verdicts(rows: &[RecordedVerdict]) -> Self {
        Self::of(
            rows.iter()
                .map(|row| (row.selection, row.label.known().is_some())),
        )
    }

    /// Each row comes with whether it has a label.
    pub fn of(rows: impl Iterator<Item = (Selection, bool)>) -> Self {
        let mut closed = Rows::default();
        let mut held_out = Rows::default();
        let mut others = Rows::default();
        let mut with_weight = 0;
        for (selection, is_labelled) in rows {
            with_weight += u64::from(is_labelled && selection.sample_weight.is_some());
            if selection.held_out {
                held_out.add(is_labelled);
            } else if selection.closed_unread {
                closed.add(is_labelled);
            } else {
                others.add(is_labelled);
            }
        }
        let without_weight = closed.labelled + held_out.labelled + others.labelled - with_weight;
        let unchecked = closed.unlabelled() + held_out.unlabelled();

        if with_weight > 0 && without_weight == 0 {
            Self::Stated
        } else if with_weight > 0 {
            Self::Unknown(format!(
                "sample_weight is missing on {}; give every labelled row one",
                plural(without_weight, "labelled row")
            ))
        } else if held_out.all > 0 && closed.all == 0 {
            Self::Unknown(
                "the held-out rows stand for closed findings that the file does not show; score \
                 all of triage's decisions with their action, or give each row a sample_weight"
                    .to_owned(),
            )
        } else if unchecked == 0 {
            Self::Equal
        } else if held_out.labelled > 0 {
            Self::HeldOut {
                checked: held_out.labelled,
                unchecked,
            }
        } else if closed.share_labelled() < LEAST_RELATIVE_LABELLING * others.share_labelled() {
            let unread = plural(closed.unlabelled(), "finding");
            let cause = message![
                format!("no labelled held-out row stands for the {unread} closed unread; "),
                "run triage with ",
                option("hold_out"),
                ", and label what it holds out",
            ];
            Self::Unknown(cause.into())
        } else {
            Self::Equal
        }
    }

    /// The weighting of stated weights that add up to `total`, on a part of a window of labelled findings.
    pub fn of_part(total: f64, in_window: u64) -> Self {
        if (total / in_window as f64 - 1.0).abs() <= WEIGHT_TOLERANCE {
            return Self::Stated;
        }
        let held = plural(in_window, "labelled finding");
        let cause = message![
            format!(
                "the sample's weights add up to {total:.0}, but the test window holds {held}; "
            ),
            "use the history and the ",
            option("train_fraction"),
            " that it was drawn with",
        ];
        Self::Unknown(cause.into())
    }

    pub fn apply(&self, selection: Selection, reference: &mut Reference) {
        // Where every closed finding has its label, being held out made no difference.
        reference.held_out = selection.held_out && !matches!(self, Self::Equal);
        reference.weight = match self {
            Self::Equal | Self::Unknown(_) => None,
            Self::Stated => selection.sample_weight,
            Self::HeldOut { checked, unchecked } if selection.held_out => {
                Some(1.0 + *unchecked as f64 / *checked as f64)
            }
            Self::HeldOut { .. } => Some(1.0),
        };
    }

    /// The reason that each withheld figure gives.
    pub fn why_unknown(&self) -> Option<String> {
        match self {
            Self::Unknown(cause) => Some(format!("withheld: {cause}")),
            _ => None,
        }
    }

    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Equal => None,
            Self::Stated => Some(
                "Figures are weighted by the file's sample_weight; counts are \
                not."
                    .to_owned(),
            ),
            Self::HeldOut { checked, unchecked } => Some(format!(
                "Figures are weighted so that the {} for {} more that triage closed or held out and nobody \
                 labelled; counts are not.",
                agreeing(
                    *checked,
                    "labelled held-out finding stands",
                    "labelled held-out findings stand"
                ),
                count(*unchecked)
            )),
            Self::Unknown(_) => Some(
                "The labelled rows are not a fair sample and their weights are not known, so only \
                 counts are given."
                    .to_owned(),
            ),
        }
    }
}
