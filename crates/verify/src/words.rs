//! Looks for known words in a metric's name or in a sentence.

/// A name or a sentence in lower case, split at punctuation and at capitals.
pub(crate) struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::new();
        let mut previous = ' ';
        for character in text.chars() {
            if character.is_uppercase() && previous.is_lowercase() {
                spaced.push(' ');
            }
            spaced.extend(character.to_lowercase());
            previous = character;
        }
        let words = spaced
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        Self(words.map(str::to_owned).collect())
    }

    /// Whether any of the `known` words, which are separated by spaces, is among these.
    pub fn has_any(&self, known: &str) -> bool {
        known
            .split(' ')
            .any(|known| self.0.iter().any(|word| fits(known, word)))
    }

    /// The words that are neither numbers nor `known`.
    pub fn others_than<'a>(&'a self, known: &'a str) -> impl Iterator<Item = &'a str> {
        let is_known = |word: &str| known.split(' ').any(|known| fits(known, word));
        let words = self.0.iter().map(String::as_str);
        words.filter(move |word| word.contains(char::is_alphabetic) && !is_known(word))
    }
}

/// A known word that ends in `*` fits any word that begins so. One in a script without spaces may stand anywhere.
fn fits(known: &str, word: &str) -> bool {
    match known.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => word == known || (!known.is_ascii() && word.contains(known)),
    }
}
