//! Finds an A2A agent's card, and learns from it where and how the agent is called.

use probative_agent::Endpoint;
use probative_core::text::{excerpt, list};
use probative_net::{CallError, Failure, Method, StatusCode, Url, public_form};
use serde_json::Value;

use super::wire::Version;

const CARD_PATH: &str = "/.well-known/agent-card.json";
const JSON_RPC: &str = "JSONRPC";

/// An agent's JSON-RPC interface.
pub(super) struct Interface {
    pub url: Url,
    pub version: Version,
    /// The name by which a server of several agents routes a call.
    pub tenant: Option<String>,
}

/// An interface as a card lists it.
struct Offer<'a> {
    url: &'a str,
    version: Version,
    tenant: Option<&'a str>,
}

fn unusable(cause: String) -> CallError {
    CallError::new(Failure::Fatal, cause)
}

/// The URL itself if it names a card. Otherwise the usual place under its path, and then under its host.
fn card_addresses(base: &Url) -> Vec<Url> {
    if base.path().ends_with(".json") {
        return vec![base.clone()];
    }
    let mut addresses = Vec::new();
    for prefix in [base.path().trim_end_matches('/'), ""] {
        let mut address = base.clone();
        address.set_path(&format!("{prefix}{CARD_PATH}"));
        addresses.push(address);
    }
    addresses.dedup();
    addresses
}

fn offer<'a>(interface: &'a Value, binding: Option<&str>, version: &Value) -> Option<Offer<'a>> {
    if !binding?.eq_ignore_ascii_case(JSON_RPC) {
        return None;
    }
    Some(Offer {
        url: interface["url"].as_str()?,
        version: Version::named(version.as_str())?,
        tenant: interface["tenant"].as_str().filter(|name| !name.is_empty()),
    })
}

/// The first JSON-RPC interface of a version that we speak. A card lists the one that it prefers first.
fn first_offer(card: &Value) -> Option<Offer<'_>> {
    let mut offers = Vec::new();
    for interface in list(&card["supportedInterfaces"]) {
        let binding = interface["protocolBinding"].as_str();
        offers.extend(offer(interface, binding, &interface["protocolVersion"]));
    }
    // A card of 0.3 has one version for all, and its main interface at the top.
    let version = &card["protocolVersion"];
    let preferred = card["preferredTransport"].as_str().or(Some(JSON_RPC));
    offers.extend(offer(card, preferred, version));
    for interface in list(&card["additionalInterfaces"]) {
        offers.extend(offer(interface, interface["transport"].as_str(), version));
    }
    offers.into_iter().next()
}

fn read(card: &str, address: &Url) -> Result<Interface, CallError> {
    let place = public_form(address);
    let card: Value = serde_json::from_str(card).map_err(|_| {
        unusable(format!(
            "{place} is not an agent card, since it is not JSON"
        ))
    })?;
    let offer = first_offer(&card).ok_or_else(|| {
        unusable(format!(
            "the card at {place} offers no JSON-RPC interface of A2A 1 or 0.3"
        ))
    })?;
    let url = address.join(offer.url).map_err(|_| {
        unusable(format!(
            "the card at {place} gives an address that is no URL"
        ))
    })?;
    if url.origin() != address.origin() {
        let other = excerpt(&url.origin().ascii_serialization(), 200);
        return Err(unusable(format!(
            "the card at {place} sends calls to {other}, and no other host is followed; \
             name the agent by that address, or correct the card"
        )));
    }
    Ok(Interface {
        url,
        version: offer.version,
        tenant: offer.tenant.map(str::to_owned),
    })
}

pub(super) async fn discover(endpoint: &Endpoint) -> Result<Interface, CallError> {
    let mut tried = Vec::new();
    for address in card_addresses(endpoint.url()) {
        let request = endpoint.request(Method::GET, address.clone());
        match endpoint.send(request).await {
            Ok(reply) => return read(&reply.body, &address),
            Err(error) if error.status == Some(StatusCode::NOT_FOUND) => {
                tried.push(public_form(&address));
            }
            Err(error) => return Err(error),
        }
    }
    Err(unusable(format!(
        "there is no agent card at {}; give the card's own URL",
        tried.join(" or ")
    )))
}
