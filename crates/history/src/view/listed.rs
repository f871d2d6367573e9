//! What a profile says about a field.

use super::names;
use crate::profile::{Others, Profile};
use crate::role::column_key;

const BY_PROFILE: &str = "withheld by the profile";
const NOT_LISTED: &str = "not among the fields that the profile shows";

/// The ends of a path's parents, and of the path itself.
fn ends(path: &str) -> impl Iterator<Item = usize> {
    let dots = path.match_indices('.').map(|(dot, _)| dot);
    dots.chain([path.len()])
}

/// What is left of `path` below the deepest of the `listed` fields that holds it or is it.
fn below<'a>(listed: &[String], path: &'a str) -> Option<&'a str> {
    let keys: Vec<String> = listed.iter().map(|name| column_key(name)).collect();
    let is_listed = |end: &usize| keys.contains(&column_key(&path[..*end]));
    let end = ends(path).filter(is_listed).last()?;
    Some(path[end..].trim_start_matches('.'))
}

/// Whether one of the `listed` fields lies within `path`.
fn leads_to(listed: &[String], path: &str) -> bool {
    let key = column_key(path);
    let is_within = |name: &String| {
        let mut parents = name.match_indices('.').map(|(dot, _)| &name[..dot]);
        parents.any(|parent| column_key(parent) == key)
    };
    listed.iter().any(is_within)
}

/// Why a field is withheld under this profile, if it is. `user_shows` are the user's own exceptions.
pub(super) fn reason_to_withhold(
    profile: &Profile,
    user_shows: &[String],
    path: &str,
) -> Option<&'static str> {
    let by_name = names::reason_to_withhold(path);
    if below(&profile.withhold, path).is_some() || below(&profile.tags, path).is_some() {
        return by_name.or(Some(BY_PROFILE));
    }
    if let Some(rest) = below(&profile.show, path) {
        return names::reason_to_withhold(rest);
    }
    if leads_to(&profile.show, path) {
        return None;
    }
    match profile.others {
        Others::Judged => by_name,
        Others::Withheld if leads_to(user_shows, path) => None,
        Others::Withheld => by_name.or(Some(NOT_LISTED)),
    }
}
