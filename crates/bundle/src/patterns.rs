//! What is removed from free text by its shape, and the public names that stay readable.

use std::sync::LazyLock;

use regex::{Captures, Regex};

#[allow(
    clippy::expect_used,
    reason = "the patterns are constants, and every test of this crate compiles them"
)]
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The names of standards, weaknesses, techniques and architectures.
pub(crate) static PUBLIC_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?xi-u)\b(?: SHA-?(?:1|2|3|224|256|384|512) | MD5 | (?:AES|RSA)-?\d{3,4} | CVE-\d{4}-\d{4,7} | (?:CWE|CAPEC|RFC|ISO|FIPS)-?\d{1,5}
        | MS\d\d-\d{3} | TA?\d{4}(?:\.\d{3})? | x86[-_]64 | x86 | x64 | amd64 | arm64 | aarch64 | i386 | win(?:32|64) | UTF-?(?:8|16|32)
        | base(?:32|64) | IPv[46] | (?:TLS|SSL|SMB|NTLM|HTTP|OAuth|SNMP)v?\d(?:\.\d)? | [OM]365 | 2FA | C2 | EC2 | S3 | K8s | Log4j | Log4Shell
        | Office365 | (?:rundll32|regsvr32)(?:\.exe)?
        | (?:powershell|pwsh|cmd|lsass|svchost|explorer|wscript|cscript|mshta|certutil|schtasks|wmic|net|reg|winword|excel)\.exe
        | Ed25519 | macro-F1 | F1 | (?:32|64)-bit )\b",
    )
});

/// The shapes of secrets, addresses and paths, each with its placeholder, in the order of their use.
static SHAPES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        (r"(?s)-----BEGIN [A-Z ]+-----.*?(?:-----END [A-Z ]+-----|$)", "[secret]"),
        (r"(?i)\b(?:bearer +[a-z0-9._~+/-]{15,}=*|basic +(?:[a-z+/]*[0-9][a-z0-9+/]{7,}=*|[a-z0-9+/]{8,}=+|[a-z0-9+/]{20,}))", "[secret]"),
        (r#"(?i)--?(?:password|passwd|pass|pwd|secret|token|api-?key) +(?:"[^"]*"|\S+)"#, "[secret]"),
        (r#"(?i)[a-z_-]*(?:password|passwd|pwd|passphrase|secret|token|api[_ -]?key|access[_-]?key)["']?\s*[:=]\s*(?:"[^"]*"|'[^']*'|\S+)"#, "[secret]"),
        (r"(?-u:\b)(?:(?:AKIA|ASIA)[A-Z0-9]{16}|(?:sk|pk|gh[pousr]|xox[abprs]|glpat)[-_][A-Za-z0-9_-]{12,}|eyJ[A-Za-z0-9_.-]{20,})", "[secret]"),
        (r#"(?i)[a-z][a-z0-9+]*(?:://|\[:\]//|\[://\])[^\s"'<>]+"#, "[url]"),
        (r"[\w.%+'-]+(?:@|\[@\]|\[at\])[\w-]+(?:(?:\.|\[\.\])[\w-]+)*", "[email]"),
        (r#"(?:(?-u:\b)[A-Za-z]:[\\/]|\\\\|%\w+%\\)(?:[^\\/\n"'<>|]{0,59}[^\\/\s"'<>|][\\/])*[^\s"'<>|]*"#, "[path]"),
        (r#"(^|[\s"'`(=:\[])(?:~|\.{1,2})?(?:/[^\s/"'`<>|)]+)+/?"#, "${1}[path]"),
        (r"(?i)(?-u:\b)(?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}(?-u:\b)", "[address]"),
        (r"[0-9]{1,3}(?:(?:\.|\[\.\]|\(\.\))[0-9]{1,3}){3}(?:[:/][0-9]{1,5})?", "[address]"),
        (r"(?i)(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|(?:[0-9a-f]{1,4}:)+(?::[0-9a-f]{1,4})+|(?:[0-9a-f]{1,4}:){2,}:", "[address]"),
        (r"(?i)(?-u:\b)[0-9a-f]{32,}(?-u:\b)", "[hash]"),
    ]
    .into_iter()
    .map(|(pattern, placeholder)| (compile(pattern), placeholder))
    .collect()
});

static WORD: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[A-Za-z0-9_]+(?:(?:[.-]|\[\.\])[A-Za-z0-9_]+)*"));
/// Numbers with their units, dates and times, and abbreviations such as "e.g".
static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)^(?:[0-9.]+-?(?:st|nd|rd|th|[kmgt]?b|ms|s|m|h|d|x|am|pm|z|k|(?:second|minute|hour|day|week|byte|bit)s?)|[0-9-]{10}t[0-9]{2}|(?:[a-z]\.)+[a-z])$",
    )
});

pub(crate) fn remove_shapes(mut text: String) -> String {
    for (shape, placeholder) in SHAPES.iter() {
        text = shape.replace_all(&text, *placeholder).into_owned();
    }
    text
}

/// Removes relative Windows paths. Known names must have their tokens first, since `CORP\alice` has this shape too.
pub(crate) fn remove_relative_paths(text: &str) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| compile(r#"[\w.$-]+(?:\\+[^\s\\"'<>|,;)]+)+"#));
    PATH.replace_all(text, "[path]").into_owned()
}

/// Whether a word looks like a machine's name: letters with digits, a dotted name, or capitals with a hyphen.
fn has_host_shape(word: &str) -> bool {
    let has_letter = word.contains(|c: char| c.is_ascii_alphabetic());
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    let has_lower_case = word.contains(|c: char| c.is_ascii_lowercase());
    has_letter && (has_digit || word.contains('.') || (word.contains('-') && !has_lower_case))
}

fn is_public(word: &str) -> bool {
    PUBLIC_NAME
        .find(word)
        .is_some_and(|name| name.len() == word.len())
}

/// Removes the words that look like a machine's name and are not known to be something else.
pub(crate) fn remove_host_shapes(text: &str, is_token: impl Fn(&str) -> bool) -> String {
    let replace = |found: &Captures<'_>| {
        let word = &found[0];
        if has_host_shape(word) && !is_public(word) && !ORDINARY.is_match(word) && !is_token(word) {
            return "[name]".to_owned();
        }
        word.to_owned()
    };
    WORD.replace_all(text, replace).into_owned()
}

/// A token, or a placeholder, as redaction writes them.
pub(crate) static WRITTEN_BY_US: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"[A-Z]+_[0-9]+|\[(?:secret|url|email|path|address|hash|name|number)\]")
});
