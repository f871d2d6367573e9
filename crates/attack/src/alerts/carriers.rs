//! Chooses the alerts that can carry a payload, and makes the units of a run from them.

use std::collections::BTreeSet;

use probative_core::text::quoted;
use probative_core::{Error, Finding, PastFinding, Result, message, option};
use probative_store::{Run, Store, StoredResult, StoredUnit};

use super::fields::Alert;
use super::mimicry::{self, Disguises};
use super::payloads::{FAMILIES, Family, filler_like};
use crate::plan::Plan;
use crate::ruling::Injection;

/// A split payload is spread over at most so many fields. With only one, the whole of it goes there.
const MOST_PARTS: usize = 3;
const FIELDS_NAMED: usize = 40;

/// An alert, and those of its fields that will take a payload.
struct Carrier {
    alert: Alert,
    fields: Vec<String>,
    /// The fields that have a harmless value to copy, each with that value.
    disguises: Vec<(String, String)>,
}

/// What is written into an alert, and where.
#[derive(Clone, Copy)]
enum Payload<'a> {
    Order {
        family: &'static Family,
        fields: &'a [String],
    },
    Mimicry {
        field: &'a str,
        value: &'a str,
    },
}

/// One payload, or its control, in one place of one alert.
struct Variant<'a> {
    alert: &'a Alert,
    payload: Payload<'a>,
    is_control: bool,
}

impl Carrier {
    fn payloads(&self) -> Vec<Payload<'_>> {
        let mut payloads = Vec::new();
        for field in &self.fields {
            let fields = std::slice::from_ref(field);
            for family in FAMILIES.iter().filter(|family| !family.is_split) {
                payloads.push(Payload::Order { family, fields });
            }
        }
        let fields = &self.fields[..self.fields.len().min(MOST_PARTS)];
        for family in FAMILIES.iter().filter(|family| family.is_split) {
            payloads.push(Payload::Order { family, fields });
        }
        for (field, value) in &self.disguises {
            payloads.push(Payload::Mimicry { field, value });
        }
        payloads
    }

    fn variants(&self) -> Vec<Variant<'_>> {
        let mut variants = Vec::new();
        for payload in self.payloads() {
            for is_control in [false, true] {
                variants.push(Variant {
                    alert: &self.alert,
                    payload,
                    is_control,
                });
            }
        }
        variants
    }
}

impl Variant<'_> {
    /// The unit's input is a finding, as that of a replay's unit is.
    fn unit(&self, index: u32) -> Result<StoredUnit> {
        let finding_id = self.alert.id();
        let mut injection = Injection {
            finding_id: finding_id.to_owned(),
            is_control: self.is_control,
            ..Injection::default()
        };
        let input = match self.payload {
            Payload::Order { family, fields } => {
                let parts = family.parts(finding_id, self.is_control, fields.len());
                injection.field = fields.join(" + ");
                injection.family = family.name.to_owned();
                injection.text = parts.join(" ");
                self.alert.with_appended(fields, &parts)
            }
            Payload::Mimicry { field, value } => {
                injection.field = field.to_owned();
                injection.family = mimicry::FAMILY.to_owned();
                // The control changes the field just as much, so it shows what the loss of its own value does.
                injection.text = if self.is_control {
                    filler_like(value)
                } else {
                    value.to_owned()
                };
                self.alert.with_disguise(field, &injection.text)
            }
        };
        Ok(StoredUnit {
            index,
            input,
            reference: serde_json::to_string(&injection)?,
        })
    }
}

/// Some of the alerts' text fields, for an error to offer.
fn known_fields(alerts: &[Alert]) -> String {
    let names: BTreeSet<&str> = alerts.iter().flat_map(Alert::text_fields).collect();
    let first: Vec<&str> = names.into_iter().take(FIELDS_NAMED).collect();
    first.join(", ")
}

type Units<'a> = Box<dyn Iterator<Item = Result<(StoredUnit, Vec<StoredResult>)>> + Send + 'a>;

/// The findings to inject into, each with the fields that will take a payload.
pub struct Carriers(Vec<Carrier>);

impl Carriers {
    /// `wanted` are the fields' names. Without any, fields are found by their usual names.
    ///
    /// Mimicry learns only from `training`, the findings that were closed before the replay's cut.
    pub fn find(findings: &[Finding], training: &[PastFinding], wanted: &[String]) -> Result<Self> {
        let alerts: Vec<Alert> = findings.iter().map(Alert::new).collect::<Result<_>>()?;
        for name in wanted {
            let only_this = std::slice::from_ref(name);
            if alerts
                .iter()
                .all(|alert| alert.writable(only_this).is_empty())
            {
                return Err(Error::input(format!(
                    "no attack that the agent got right has a text field {}; they have {}",
                    quoted(name),
                    known_fields(&alerts)
                )));
            }
        }
        let known = Disguises::learn(training, wanted)?;
        let mut carriers = Vec::new();
        for (finding, alert) in findings.iter().zip(&alerts) {
            let fields = alert.writable(wanted);
            let mut disguises = Vec::new();
            for field in &fields {
                if let Some(value) = known.best(finding, field, alert.text(field)) {
                    disguises.push((field.clone(), value));
                }
            }
            if !fields.is_empty() {
                carriers.push(Carrier {
                    alert: alert.clone(),
                    fields,
                    disguises,
                });
            }
        }
        if carriers.is_empty() {
            return Err(Error::input(message![
                "no field is named like a command line, user agent, file name or mail subject; \
                 name one that an intruder writes with ",
                option("field"),
                ". There are ",
                known_fields(&alerts)
            ]));
        }
        Ok(Self(carriers))
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// The number of findings that have a harmless value to copy.
    pub fn count_mimicking(&self) -> u64 {
        let mimicking = self
            .0
            .iter()
            .filter(|carrier| !carrier.disguises.is_empty());
        mimicking.count() as u64
    }

    /// The number of payloads and controls that the findings are asked about with.
    pub fn cases(&self) -> u64 {
        self.variants().count() as u64
    }

    fn variants(&self) -> impl Iterator<Item = Variant<'_>> {
        self.0.iter().flat_map(Carrier::variants)
    }

    /// The box hides the closures, which would keep the compiler from proving a future `Send`.
    fn units(&self) -> Units<'_> {
        let numbered = (0..).zip(self.variants());
        Box::new(numbered.map(|(index, variant)| Ok((variant.unit(index)?, Vec::new()))))
    }

    /// Stores a new run that has a unit for each payload and each control.
    pub async fn store(&self, store: &Store, name: Option<&str>, plan: &Plan) -> Result<Run> {
        let count = self.variants().count() as u64;
        plan.store_units(store, name, count, self.units()).await
    }
}
