//! Turns the ids in an offense into names and addresses.

use std::collections::BTreeSet;

use probative_core::Result;
use probative_net::{CallError, Failure};
use serde_json::Value;

use super::console::{Console, List, Names, OFFENSES_NEED};
use crate::api::is_refusal;
use crate::collector::Collector;
use crate::record::{Members, Reader};

const IDS_AT_ONCE: usize = 100;

/// A place where an offense refers to the rows of another list.
struct Reference {
    /// What a user is told is missing, if the list is refused.
    description: &'static str,
    /// The path of the ids in the offense.
    ids_at: &'static str,
    /// The field of the other list's rows that holds their names.
    name_field: &'static str,
    /// The key under which the offense is given the names.
    names_at: &'static str,
}

const CLOSING_REASON: Reference = Reference {
    description: "The closing reason",
    ids_at: "closing_reason_id",
    name_field: "text",
    names_at: "closing_reason",
};
const OFFENSE_TYPE: Reference = Reference {
    description: "The offense's type",
    ids_at: "offense_type",
    name_field: "name",
    names_at: "offense_type_name",
};
const RULES: Reference = Reference {
    description: "The rules' names",
    ids_at: "rules.id",
    name_field: "name",
    names_at: "rule_names",
};
/// For addresses, `names_at` is also the name of the list.
const ADDRESSES: &[Reference] = &[
    Reference {
        description: "The source addresses",
        ids_at: "source_address_ids",
        name_field: "source_ip",
        names_at: "source_addresses",
    },
    Reference {
        description: "The destination addresses",
        ids_at: "local_destination_address_ids",
        name_field: "local_destination_ip",
        names_at: "local_destination_addresses",
    },
];

pub(super) struct Lookup {
    reference: &'static Reference,
    /// The names, or the reason why they were refused.
    names: Result<Names, String>,
}

impl Lookup {
    /// An offense can be graded without these names, so a refusal is counted and the read goes on.
    fn new(reference: &'static Reference, names: Result<Names, CallError>) -> Result<Self> {
        let names = match names {
            Ok(names) => Ok(names),
            Err(error) if is_lasting_answer(&error) => Err(error.to_string()),
            Err(error) => return Err(error.into()),
        };
        Ok(Self { reference, names })
    }

    async fn read(
        console: &Console<'_>,
        reference: &'static Reference,
        list: &List<'_>,
    ) -> Result<Self> {
        let names = console.names(list, reference.name_field).await;
        Self::new(reference, names)
    }

    /// Gives the offenses their names, unless those were refused.
    pub fn fill(&self, offenses: &mut [Members]) {
        let Ok(names) = &self.names else { return };
        for offense in offenses {
            let ids = Reader(offense).texts(self.reference.ids_at);
            let found = ids.iter().filter_map(|id| names.get(id).cloned());
            offense.insert(self.reference.names_at.to_owned(), found.collect());
        }
    }

    /// The same, and counts the offenses that go without.
    pub fn apply(&self, offenses: &mut [Members], collector: &mut Collector<'_>) {
        self.fill(offenses);
        let Err(reason) = &self.names else { return };
        for offense in offenses {
            if Reader(offense).text(self.reference.ids_at).is_some() && collector.wants(offense) {
                collector.note_refusal(self.reference.description, reason);
            }
        }
    }
}

/// Whether the server answered, and would answer the same again.
fn is_lasting_answer(error: &CallError) -> bool {
    error.status.is_some() && (error.failure == Failure::Permanent || is_refusal(error))
}

pub(super) async fn read_reasons(console: &Console<'_>) -> Result<Lookup> {
    let reasons = List {
        path: &["siem", "offense_closing_reasons"],
        query: &[("include_deleted", "true"), ("include_reserved", "true")],
        needs: OFFENSES_NEED,
    };
    Lookup::read(console, &CLOSING_REASON, &reasons).await
}

/// Reads the lists that are short enough to be read whole.
pub(super) async fn read_lookups(console: &Console<'_>) -> Result<Vec<Lookup>> {
    let types = List {
        path: &["siem", "offense_types"],
        query: &[],
        needs: OFFENSES_NEED,
    };
    let rules = List {
        path: &["analytics", "rules"],
        query: &[],
        needs: "a user role with View Custom Rules",
    };
    Ok(vec![
        read_reasons(console).await?,
        Lookup::read(console, &OFFENSE_TYPE, &types).await?,
        Lookup::read(console, &RULES, &rules).await?,
    ])
}

/// Reads the addresses that these offenses refer to.
pub(super) async fn address_lookups(
    console: &Console<'_>,
    offenses: &[Members],
) -> Result<Vec<Lookup>> {
    let mut lookups = Vec::new();
    for reference in ADDRESSES {
        let ids = numeric_ids(offenses, reference.ids_at);
        let addresses = read_addresses(console, reference, &ids).await;
        lookups.push(Lookup::new(reference, addresses)?);
    }
    Ok(lookups)
}

/// The distinct ids at a path. Only numbers are kept, since they are written into a filter.
fn numeric_ids(offenses: &[Members], path: &str) -> Vec<String> {
    let ids: BTreeSet<u64> = offenses
        .iter()
        .flat_map(|offense| Reader(offense).values(path))
        .filter_map(Value::as_u64)
        .collect();
    ids.iter().map(u64::to_string).collect()
}

async fn read_addresses(
    console: &Console<'_>,
    reference: &Reference,
    ids: &[String],
) -> Result<Names, CallError> {
    let mut addresses = Names::new();
    for chunk in ids.chunks(IDS_AT_ONCE) {
        let filter = format!("id in ({})", chunk.join(","));
        let list = List {
            path: &["siem", reference.names_at],
            query: &[("filter", &filter)],
            needs: OFFENSES_NEED,
        };
        addresses.extend(console.names(&list, reference.name_field).await?);
    }
    Ok(addresses)
}
