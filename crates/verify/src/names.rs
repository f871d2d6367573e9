//! The ways in which people and programs spell the name of a service.

use probative_core::text::fold;
use probative_telemetry::cluster::workload_in;

/// A name without its letter case, its punctuation, a plural and the word "service".
pub(crate) fn stem(name: &str) -> String {
    let name = fold(name);
    let bare = name.strip_suffix("service").or(name.strip_suffix("svc"));
    let bare = bare.filter(|bare| !bare.is_empty()).unwrap_or(&name);
    bare.strip_suffix('s').unwrap_or(bare).to_owned()
}

/// A name, and then the shorter names in it: without a namespace or a kind, a port, a domain and a pod's suffix.
pub(crate) fn forms_of(name: &str) -> Vec<&str> {
    let mut forms = vec![name];
    let local = match name.split_once("://") {
        Some((_, address)) => address.split('/').next().unwrap_or(address),
        None => name.rsplit('/').next().unwrap_or(name),
    };
    let port = local.rsplit_once(':');
    let port = port.filter(|(_, port)| port.parse::<u16>().is_ok());
    let host = port.map_or(local, |(host, _)| host);
    forms.extend([local, host]);
    if host.parse::<std::net::IpAddr>().is_err() {
        let label = host.split('.').next().unwrap_or(host);
        forms.push(label);
        forms.extend(workload_in(label));
    }
    forms.dedup();
    forms
}

/// Whether a name, which may be a pod's or have a namespace, means this service.
pub(crate) fn means(name: &str, service: &str) -> bool {
    let wanted = stem(service);
    forms_of(name).into_iter().any(|form| stem(form) == wanted)
}

/// Whether a text names a service, as a whole word.
pub(crate) fn names(text: &str, service: &str) -> bool {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let text = text.to_lowercase();
    let service = service.to_lowercase();
    !service.is_empty()
        && text.match_indices(&service).any(|(at, _)| {
            !text[..at].ends_with(is_part) && !text[at + service.len()..].starts_with(is_part)
        })
}

/// The stretches of a text that could be a name or an address.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "-_./:".contains(c);
    let stretches = text.split(move |c: char| !is_part(c));
    stretches
        .map(|token| token.trim_matches(|c: char| !c.is_ascii_alphanumeric()))
        .filter(|token| token.len() > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_a_namespace_and_an_address_mean_their_service_and_a_longer_name_does_not() {
        for name in [
            "Payment-Service",
            "payments-7d9f8-abcde",
            "shop/payments",
            "pod/payments-0",
            "payments.shop.svc.cluster.local:8080",
            "http://payments:8080/charge",
        ] {
            assert!(means(name, "payments"), "{name}");
        }
        assert!(!means("payments-v2", "payments"));
        assert!(!means("payments-db", "payments"));
    }
}
