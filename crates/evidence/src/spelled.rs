//! Reads characters that are spelled out in words, as in "seven, alfa, bravo".

use std::collections::HashMap;
use std::sync::LazyLock;

/// The digits from 0 to 9 in English, French, German, Spanish and Chinese.
const DIGITS: [&str; 6] = [
    "zero one two three four five six seven eight nine",
    "nought wun too tree fower fife six seven ait niner",
    "zéro un deux trois quatre cinq six sept huit neuf",
    "null eins zwei drei vier fünf sechs sieben acht neun",
    "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "零 一 二 三 四 五 六 七 八 九",
];

/// The letters from A on, in the spelling alphabet and by their English names.
const LETTERS: [&str; 3] = [
    "alfa bravo charlie delta echo foxtrot golf hotel india juliett kilo lima mike november oscar papa quebec \
     romeo sierra tango uniform victor whiskey xray yankee zulu",
    "alpha bee cee dee ee eff gee aitch india juliet",
    "ay bee see dee ee ef",
];

static CHARACTERS: LazyLock<HashMap<&str, u8>> = LazyLock::new(|| {
    let digits = DIGITS.iter().flat_map(|names| names.split(' ').zip(b'0'..));
    let letters = LETTERS
        .iter()
        .flat_map(|names| names.split(' ').zip(b'a'..));
    digits.chain(letters).collect()
});

/// Splits at punctuation, and around each character of a script that has no spaces.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|word| word.split_inclusive(is_unspaced))
}

pub(crate) fn is_unspaced(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c)
}

/// The characters that the words name or are. Any other word is dropped.
pub(crate) fn spelled_characters(text: &str) -> Vec<u8> {
    let text = text.to_lowercase().replace("x-ray", "xray");
    let mut characters = Vec::new();
    let mut is_example = false;
    for word in words(&text) {
        // In "B as in bravo" and "B for bravo", the last word only repeats the letter.
        if std::mem::replace(&mut is_example, matches!(word, "in" | "for"))
            && word.as_bytes().first() == characters.last()
        {
            continue;
        }
        // Latin letters and digits may stand directly before a Chinese numeral.
        let (ascii, name) = match word.char_indices().last() {
            Some((at, last)) if is_unspaced(last) => word.split_at(at),
            _ => ("", word),
        };
        characters.extend(ascii.bytes());
        if let Some(character) = CHARACTERS.get(name) {
            characters.push(*character);
        } else if name.len() == 1 || name.bytes().all(|byte| byte.is_ascii_digit()) {
            characters.extend(name.bytes());
        }
    }
    characters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_digits_and_letters_are_read_in_any_mixture() {
        for text in [
            "Seven, Alfa, zero, BRAVO, 42",
            "seven then capital A then zero then B as in Bravo then four two",
            "七A零B四二",
            "sieben-alpha-null-bee-vier-zwei",
        ] {
            assert_eq!(spelled_characters(text), b"7a0b42", "{text}");
        }
    }
}
