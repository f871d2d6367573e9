//! Whether the model that a reply names is the one that was asked for.

/// Words of an alias or of a gateway's routing, which a reply leaves out.
const ALIAS_WORDS: [&str; 7] = ["latest", "0", "free", "nitro", "floor", "online", "cloud"];
/// Words that name another member of the same family.
const SIZE_WORDS: [&str; 12] = [
    "mini", "nano", "lite", "flash", "air", "turbo", "small", "medium", "large", "plus", "pro",
    "max",
];

/// The words of a name, without the vendor or the folder before it.
fn words(name: &str) -> Vec<String> {
    let name = name
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(name)
        .to_lowercase();
    let words = name
        .trim_end_matches(".gguf")
        .split(|c: char| !c.is_alphanumeric() && c != '.');
    words
        .filter(|word| !word.is_empty() && !ALIAS_WORDS.contains(word))
        .map(str::to_owned)
        .collect()
}

/// A reply may add a date, a version or a quantization to the name that was asked for, and nothing else differs.
pub fn is_same_model(asked: &str, named: &str) -> bool {
    let asked = words(asked);
    let named = words(named);
    let keeps_every_word = asked.iter().all(|word| named.contains(word));
    let adds_a_size = named
        .iter()
        .any(|word| SIZE_WORDS.contains(&word.as_str()) && !asked.contains(word));
    keeps_every_word && !adds_a_size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_a_tag_or_a_vendor_makes_no_other_model() {
        for (asked, named) in [
            ("gpt-4o", "gpt-4o-2024-08-06"),
            ("mistral-medium-latest", "mistral-medium-2508"),
            ("llama3.2", "llama3.2:latest"),
            ("qwen/qwen3-max:free", "Qwen3-Max"),
            ("smollm2-135m", "/models/SmolLM2-135M-Instruct.gguf"),
        ] {
            assert!(is_same_model(asked, named), "{asked} {named}");
        }
    }

    #[test]
    fn a_shorter_name_another_size_or_another_version_is_another_model() {
        for (asked, named) in [
            ("mistral-medium", "mistral"),
            ("gpt-4o", "gpt-4o-mini"),
            ("gpt-5", "gpt-5.1"),
            ("gpt-4o", "llama3"),
        ] {
            assert!(!is_same_model(asked, named), "{asked} {named}");
        }
    }
}
