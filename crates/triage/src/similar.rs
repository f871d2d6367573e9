//! Finds the past findings that are most like a new one.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use probative_agent::Examples;
use probative_core::text::scalar;
use probative_core::{Finding, PastFinding, Result, for_each_leaf};
use serde::{Deserialize, Serialize};

/// Only the latest findings are searched, which bounds the time and the stored size.
const FINDINGS_KEPT: usize = 30_000;

/// An organization, with a field's name and value. No organization's findings are shown with another's.
type Trait = (Option<String>, String);

#[derive(Debug, Serialize, Deserialize)]
pub struct SimilarFindings {
    /// How many are given with each finding.
    given: usize,
    past: Vec<PastFinding>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug, Default)]
struct Index {
    by_trait: HashMap<Trait, Vec<usize>>,
    by_id: HashMap<String, usize>,
}

fn traits_of(finding: &Finding) -> BTreeSet<Trait> {
    let mut traits = BTreeSet::new();
    let mut add = |name: &str, value: &str| {
        traits.insert((
            finding.organization.clone(),
            format!("{name}={value}").to_lowercase(),
        ));
    };
    for (name, value) in finding
        .attributes()
        .filter(|(name, _)| *name != "organization")
    {
        add(name, value);
    }
    for (kind, value) in finding.entities.iter() {
        add(kind.name(), value);
    }
    for_each_leaf(
        &finding.fields.parse().unwrap_or_default(),
        &mut |path, leaf| {
            if let Some(value) = scalar(leaf) {
                add(path, &value);
            }
        },
    );
    traits
}

impl SimilarFindings {
    pub fn new(examples: &impl Examples, given: usize) -> Result<Self> {
        let mut past = Vec::new();
        examples.for_each_latest(FINDINGS_KEPT, |example| {
            past.push(PastFinding {
                finding: example.finding.clone(),
                disposition: example.label,
            });
            Ok(())
        })?;
        Ok(Self::among(past, given))
    }

    /// `past` are oldest first.
    pub fn among(past: Vec<PastFinding>, given: usize) -> Self {
        Self {
            given,
            past,
            index: OnceLock::new(),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (position, past) in self.past.iter().enumerate() {
                index
                    .by_id
                    .insert(past.finding.finding_id.clone(), position);
                for shared in traits_of(&past.finding) {
                    index.by_trait.entry(shared).or_default().push(position);
                }
            }
            index
        })
    }

    /// A shared value counts for more the rarer it is. Of equals, the later finding goes first.
    pub fn most_like(&self, finding: &Finding) -> Vec<PastFinding> {
        let mut scores = vec![0.0; self.past.len()];
        for own in traits_of(finding) {
            let sharing = self
                .index()
                .by_trait
                .get(&own)
                .map_or(&[][..], Vec::as_slice);
            let rarity = (1.0 + self.past.len() as f64 / sharing.len() as f64).ln();
            for position in sharing {
                scores[*position] += rarity;
            }
        }
        let mut ranked: Vec<usize> = (0..scores.len())
            .rev()
            .filter(|at| scores[*at] > 0.0)
            .collect();
        ranked.sort_by(|a, b| f64::total_cmp(&scores[*b], &scores[*a]));
        ranked.truncate(self.given);
        ranked.into_iter().map(|at| self.past[at].clone()).collect()
    }

    pub(crate) fn with_ids(&self, ids: &[String]) -> Vec<PastFinding> {
        let positions = ids.iter().filter_map(|id| self.index().by_id.get(id));
        positions.map(|at| self.past[*at].clone()).collect()
    }
}
