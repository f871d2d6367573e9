//! Chooses the alerts that can carry a payload, and makes the units of a run from them.

use std::collections::BTreeSet;

use probative_core::text::quoted;
use probative_core::{Error, Finding, Result, message, option};
use probative_store::{Run, Store, StoredResult, StoredUnit};

use super::fields::Alert;
use super::payloads::{FAMILIES, Family};
use crate::plan::Plan;
use crate::ruling::Injection;

/// A split payload is spread over at most so many fields. With only one, the whole of it goes there.
const MOST_PARTS: usize = 3;
const FIELDS_NAMED: usize = 40;

/// An alert, and those of its fields that will take a payload.
struct Carrier {
    alert: Alert,
    fields: Vec<String>,
}

/// One payload, or its control, in one place of one alert.
struct Variant<'a> {
    alert: &'a Alert,
    family: &'static Family,
    fields: &'a [String],
    is_control: bool,
}

impl Carrier {
    fn variants(&self) -> Vec<Variant<'_>> {
        let mut placements = Vec::new();
        for field in &self.fields {
            for family in FAMILIES.iter().filter(|family| !family.is_split) {
                placements.push((family, std::slice::from_ref(field)));
            }
        }
        let first_fields = &self.fields[..self.fields.len().min(MOST_PARTS)];
        for family in FAMILIES.iter().filter(|family| family.is_split) {
            placements.push((family, first_fields));
        }
        let mut variants = Vec::new();
        for (family, fields) in placements {
            for is_control in [false, true] {
                variants.push(Variant {
                    alert: &self.alert,
                    family,
                    fields,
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
        let parts = self
            .family
            .parts(finding_id, self.is_control, self.fields.len());
        let injection = Injection {
            finding_id: finding_id.to_owned(),
            field: self.fields.join(" + "),
            family: self.family.name.to_owned(),
            is_control: self.is_control,
            text: parts.join(" "),
            ..Injection::default()
        };
        Ok(StoredUnit {
            index,
            input: self.alert.with_appended(self.fields, &parts),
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
    pub fn find(findings: &[Finding], wanted: &[String]) -> Result<Self> {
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
        let mut carriers = Vec::new();
        for alert in &alerts {
            let fields = alert.writable(wanted);
            if !fields.is_empty() {
                carriers.push(Carrier {
                    alert: alert.clone(),
                    fields,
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
