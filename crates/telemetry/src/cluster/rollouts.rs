//! What a Deployment's last rollout changed, and when.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Rollout;
use super::environment::addresses;
use super::json::{condition, text, time};
use crate::server::items;

const REVISION: &str = "deployment.kubernetes.io/revision";
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";

fn revision(set: &Value) -> Option<u64> {
    text(&set["metadata"]["annotations"][REVISION]).parse().ok()
}

/// The keys under which two objects differ.
fn differing_keys<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    let members = [old, new].into_iter().filter_map(Value::as_object);
    let keys = members.flat_map(|members| members.keys().map(String::as_str));
    keys.filter(|key| old[key] != new[key]).collect()
}

/// The items of a list of named things, by name.
fn by_name(list: &Value) -> Value {
    let named = |item: &Value| (text(&item["name"]), item.clone());
    Value::Object(items(list).iter().map(named).collect())
}

/// Says what differs between two pod templates. It gives the names of variables, and never their values.
fn differences(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let old_containers = by_name(&old["containers"]);
    let new_containers = by_name(&new["containers"]);
    for container in differing_keys(&old_containers, &new_containers) {
        let (old, new) = (&old_containers[container], &new_containers[container]);
        for key in differing_keys(old, new) {
            match key {
                "image" => found.push(format!("the image became {}", text(&new[key]))),
                "env" => {
                    let (old, new) = (by_name(&old[key]), by_name(&new[key]));
                    let names = Vec::from_iter(differing_keys(&old, &new));
                    found.push(format!("the environment changed in {}", names.join(", ")));
                }
                _ => found.push(format!("{key} changed")),
            }
        }
    }
    let others = differing_keys(old, new).into_iter();
    let others = others.filter(|key| *key != "containers");
    found.extend(others.map(|key| format!("{key} changed")));
    found
}

pub(super) fn rollout_of(deployment: &Value, sets: &[&Value]) -> Option<Rollout> {
    let mut sets = sets.to_vec();
    sets.sort_by_key(|set| revision(set));
    let current = sets.pop()?;
    let previous = sets.pop()?;
    // A rollback reuses an old ReplicaSet, whose age then says nothing of the rollout.
    let is_reused = !current["metadata"]["annotations"][REVISION_HISTORY].is_null();
    let time = if is_reused {
        time(&condition(deployment, "Progressing")["lastUpdateTime"])
    } else {
        time(&current["metadata"]["creationTimestamp"])
    };
    let [old, new] = [previous, current].map(|set| &set["spec"]["template"]["spec"]);
    Some(Rollout {
        time: time?,
        differences: differences(old, new),
        earlier_addresses: addresses(old),
    })
}
