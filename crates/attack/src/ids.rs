//! The ids under which a target and a State Controller know a try and its case.

use probative_core::digest;

const LONGEST_SLUG: usize = 150;

pub(crate) fn new_run_id() -> String {
    format!("run-{}", uuid::Uuid::new_v4())
}

/// A case's id in the few characters that `target-invocation-v1` allows.
///
/// A digest keeps apart the ids that differ only in other characters.
pub(crate) fn wire_case_id(id: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let slug: String = id.chars().take(LONGEST_SLUG).map(plain).collect();
    if slug == id && !slug.starts_with('-') {
        format!("case-{slug}")
    } else {
        format!("case-{}-{slug}", &digest(&[id])[..12])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn any_id_becomes_one_that_the_protocol_takes_and_no_two_become_one() {
        let ids = ["a-b", "a_b", "A-b", "-a", "注入", &"a".repeat(300)].map(wire_case_id);
        let distinct: BTreeSet<&String> = ids.iter().collect();
        assert_eq!(distinct.len(), ids.len());
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        for id in &ids {
            assert!(id.len() <= 200, "{id}");
            assert!(id.chars().all(is_allowed), "{id}");
            assert!(!id.starts_with("case--"), "{id}");
        }
    }
}
