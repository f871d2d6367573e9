//! Joins spans to their parents, and works out what each did by itself.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::{Operation, Run, Span, SpanId, Step, Traces};
use crate::data::Calls;

/// A span with more siblings than this is not compared with each of them.
const MOST_SIBLINGS: usize = 16;
/// A search for the last call goes no deeper, which also ends it where parents form a circle.
const DEEPEST_SEARCH: usize = 8;

/// Spans in the order of time, with the positions of their relatives.
struct Forest {
    spans: Vec<Span>,
    parents: Vec<Option<u32>>,
    /// Pairs of a parent and its child, sorted.
    edges: Vec<(u32, u32)>,
    /// Where each span's edges begin, and at the end their number.
    first_edges: Vec<u32>,
}

impl Forest {
    fn of(mut spans: Vec<Span>) -> Self {
        spans.sort_by(|a, b| a.time.total_cmp(&b.time));
        let mut positions: HashMap<SpanId, u32> = HashMap::with_capacity(spans.len());
        // Files and searches overlap, so a span may come twice.
        let mut met = HashSet::with_capacity(spans.len());
        spans.retain(|span| met.insert((span.id, span.parent, span.time.to_bits())));
        drop(met);
        for (position, span) in (0..).zip(&spans) {
            positions.insert(span.id, position);
        }
        let mut parents = Vec::with_capacity(spans.len());
        let mut edges = Vec::with_capacity(spans.len());
        for (position, span) in (0..).zip(&spans) {
            let parent = span.parent.and_then(|id| positions.get(&id).copied());
            let parent = parent.filter(|parent| *parent != position);
            parents.push(parent);
            edges.extend(parent.map(|parent| (parent, position)));
        }
        edges.sort_unstable();
        let first_edge = |span: u32| edges.partition_point(|(parent, _)| *parent < span) as u32;
        let first_edges = (0..=spans.len() as u32).map(first_edge).collect();
        Self {
            spans,
            parents,
            edges,
            first_edges,
        }
    }

    fn children(
        &self,
        position: usize,
    ) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let edges = self.first_edges[position] as usize..self.first_edges[position + 1] as usize;
        self.edges[edges].iter().map(|(_, child)| *child as usize)
    }

    /// The time that a span shares with a sibling that has steps. An asynchronous handler waits so, beside its call.
    fn millis_beside_siblings(&self, position: usize) -> f64 {
        let Some(parent) = self.parents[position] else {
            return 0.0;
        };
        let siblings = self.children(parent as usize);
        if siblings.len() > MOST_SIBLINGS {
            return 0.0;
        }
        let span = &self.spans[position];
        let mut longest: f64 = 0.0;
        for other in siblings.filter(|other| *other != position) {
            let sibling = &self.spans[other];
            if sibling.service == span.service && self.children(other).len() > 0 {
                let offset = (sibling.time - span.time) * 1e3;
                let shared = span.millis.min(offset + sibling.millis) - offset.max(0.0);
                longest = longest.max(shared);
            }
        }
        longest
    }

    fn last_callee(&self, position: usize, depth: usize) -> Option<&Arc<str>> {
        let service = &self.spans[position].service;
        for child in self.children(position).rev() {
            if self.spans[child].service != *service {
                return Some(&self.spans[child].service);
            }
            if depth < DEEPEST_SEARCH
                && let Some(callee) = self.last_callee(child, depth + 1)
            {
                return Some(callee);
            }
        }
        None
    }

    fn run(&self, position: usize, steps: u64) -> Run {
        let span = &self.spans[position];
        let below = || self.children(position).map(|child| &self.spans[child]);
        let parent = self.parents[position].map(|parent| &self.spans[parent as usize]);
        let is_entry = parent.is_none_or(|parent| parent.service != span.service);
        let only_child = below().next().filter(|_| below().len() == 1);
        let is_client = !is_entry || span.peer.is_some();
        let wrapped = only_child.filter(|child| is_client && child.service != span.service);
        let waited = if below().len() == 0 {
            self.millis_beside_siblings(position)
        } else {
            below().map(|child| child.millis).sum()
        };
        Run {
            time: span.time,
            millis: span.millis as f32,
            own_millis: (span.millis - waited).max(0.0) as f32,
            steps,
            is_entry,
            has_failed: span.has_failed,
            failed_itself: span.has_failed && below().all(|child| !child.has_failed),
            wraps_call_to: wrapped.map(|child| child.service.clone()),
            last_callee: self.last_callee(position, 0).cloned(),
        }
    }
}

/// Gives a span to each peer that records none, such as a database, so that the wait for it is not its caller's own work.
fn add_silent_peers(spans: &mut Vec<Span>) {
    let parents: HashSet<SpanId> = spans.iter().filter_map(|span| span.parent).collect();
    let mut added = Vec::new();
    for span in spans.iter().filter(|span| !parents.contains(&span.id)) {
        if let Some(peer) = span.peer.as_ref().filter(|peer| **peer != span.service) {
            added.push(Span {
                time: span.time,
                id: SpanId(!span.id.0),
                parent: Some(span.id),
                service: peer.clone(),
                operation: span.operation.clone(),
                millis: span.millis,
                has_failed: span.has_failed,
                peer: None,
            });
        }
    }
    spans.append(&mut added);
}

impl Operation {
    /// The bit of a step, which is noted if it is new. Steps past the 64th have none.
    fn bit_of(&mut self, name: &Arc<str>, is_remote: bool) -> u64 {
        let is_it = |step: &Step| step.name == *name && step.is_remote == is_remote;
        if let Some(position) = self.steps.iter().position(is_it) {
            return 1 << position;
        }
        if self.steps.len() == u64::BITS as usize {
            return 0;
        }
        let name = name.clone();
        self.steps.push(Step { name, is_remote });
        1 << (self.steps.len() - 1)
    }
}

impl Traces {
    pub(crate) fn join(source: &str, mut spans: Vec<Span>, is_sample: bool) -> Self {
        add_silent_peers(&mut spans);
        let forest = Forest::of(spans);
        let mut operations: BTreeMap<(&str, &str), Operation> = BTreeMap::new();
        let mut calls = HashSet::new();
        for (position, span) in forest.spans.iter().enumerate() {
            let new = || Operation {
                service: span.service.clone(),
                name: span.operation.clone(),
                steps: Vec::new(),
                runs: Vec::new(),
            };
            let key = (&*span.service, &*span.operation);
            let operation = operations.entry(key).or_insert_with(new);
            let mut steps = 0;
            for child in forest.children(position).map(|child| &forest.spans[child]) {
                if child.service == span.service {
                    steps |= operation.bit_of(&child.operation, false);
                } else {
                    steps |= operation.bit_of(&child.service, true);
                    calls.insert((&*span.service, &*child.service));
                }
            }
            operation.runs.push(forest.run(position, steps));
        }
        let owned = |(caller, callee): (&str, &str)| (caller.to_owned(), callee.to_owned());
        Self {
            source: source.to_owned(),
            calls: calls.into_iter().map(owned).collect::<Calls>(),
            operations: operations.into_values().collect(),
            is_sample,
        }
    }
}
