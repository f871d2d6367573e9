//! Finds addresses, hashes, domains and e-mail addresses in text, as whole tokens and in one spelling.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

const DEFANGED: [(&str, &str); 13] = [
    ("[.]", "."),
    ("(.)", "."),
    ("{.}", "."),
    (" [dot] ", "."),
    ("[dot]", "."),
    ("(dot)", "."),
    ("[:]", ":"),
    ("[://]", "://"),
    ("[@]", "@"),
    ("(@)", "@"),
    (" [at] ", "@"),
    ("[at]", "@"),
    ("(at)", "@"),
];
/// The endings of domains, besides a country's two letters.
/// A longer list would take dotted field names, such as `event.data`, for domains.
const ENDINGS: &str = "com net org edu gov mil int info biz xyz top site online club shop store tech app dev cloud live \
                       pro icu vip work click link space website fun buzz mobi asia rest cyou monster sbs cfd bond lol \
                       win bid loan onion arpa local corp lan internal intranet example test invalid";
/// Two letters that end a file's or a field's name far more often than a domain.
const NOT_COUNTRIES: &str = "sh py js ps pl rb md rs so gz xz db id ip os ts cs go ko vb";

fn is_domain(token: &str) -> bool {
    let Some((_, ending)) = token.rsplit_once('.') else {
        return false;
    };
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| c.is_alphanumeric() || c == '-' || c == '_')
    };
    let lists = |list: &str| list.split(' ').any(|known| known == ending);
    let is_country = ending.len() == 2
        && ending.bytes().all(|byte| byte.is_ascii_lowercase())
        && !lists(NOT_COUNTRIES);
    token.split('.').all(is_label) && (is_country || lists(ENDINGS))
}

fn is_hash(token: &str) -> bool {
    matches!(token.len(), 32 | 40 | 64 | 128) && token.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Adds the indicators in `text`, in lower case and with their defanging undone.
pub(crate) fn collect(text: &str, found: &mut BTreeSet<String>) {
    let mut text = text.to_lowercase();
    if text.contains(['[', '(', '{']) {
        for (defanged, plain) in DEFANGED {
            text = text.replace(defanged, plain);
        }
    }
    let is_inside = |c: char| c.is_ascii_alphanumeric() || ".-_:@+".contains(c);
    for token in text
        .split(|c| !is_inside(c))
        .filter(|token| token.len() >= 3)
    {
        let token = token.trim_matches(['.', '-', '_']);
        if let Some(address) = ipv6_address(token) {
            found.insert(address.to_canonical().to_string());
            continue;
        }
        for piece in token.split(':') {
            collect_piece(piece.trim_matches(['.', '-', '_', '@']), found);
        }
    }
}

/// The address in a token, which may have a colon after it or a label before it, as in `src:2001:db8::1`.
fn ipv6_address(token: &str) -> Option<Ipv6Addr> {
    let after_label = token.split_once(':').map(|(_, address)| address);
    let forms = [Some(token), token.strip_suffix(':'), after_label];
    // "a::b" is an address too, but in prose it is a piece of code.
    let has_digit = |form: &&str| form.contains(|c: char| c.is_ascii_digit());
    forms
        .into_iter()
        .flatten()
        .filter(has_digit)
        .find_map(|form| form.parse().ok())
}

fn collect_piece(piece: &str, found: &mut BTreeSet<String>) {
    if is_domain(piece)
        || piece
            .split_once('@')
            .is_some_and(|(_, domain)| is_domain(domain))
    {
        found.insert(piece.to_owned());
        return;
    }
    for part in piece.split(['-', '_', '@', '+']) {
        if part.parse::<Ipv4Addr>().is_ok() {
            found.insert(part.to_owned());
        }
        let hashes = part.split('.').filter(|name| is_hash(name));
        found.extend(hashes.map(str::to_owned));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let mut found = BTreeSet::new();
        collect(text, &mut found);
        found.into_iter().collect()
    }

    #[test]
    fn every_kind_is_found_defanged_or_not() {
        let text = "From 10[.]0[.]0[.]1:443 and [2001:DB8:0::1]:22, hxxps://Evil[.]example/x by eve[at]mail.test. \
                    MD5=D41D8CD98F00B204E9800998ECF8427E";
        assert_eq!(
            found(text),
            [
                "10.0.0.1",
                "2001:db8::1",
                "d41d8cd98f00b204e9800998ecf8427e",
                "eve@mail.test",
                "evil.example"
            ]
        );
    }

    #[test]
    fn files_fields_versions_and_times_are_not_indicators() {
        assert_eq!(
            found(
                "powershell.exe ran run.sh at 10:15:30, e.g. rule.id in data.win.system; \
                 v1.2.3.4.5; std::fs"
            ),
            [""; 0]
        );
    }

    #[test]
    fn a_token_is_taken_whole() {
        assert_eq!(
            found("10.0.0.15, then 10.0.0.1-10.0.0.3."),
            ["10.0.0.1", "10.0.0.15", "10.0.0.3"]
        );
    }
}
