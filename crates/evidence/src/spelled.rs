//! Reads characters that are spelled out in words, as in "seven, alfa, bravo".

use std::sync::LazyLock;

use crate::decode::lower_case;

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

/// The names are kept in so many short lists. Nearly every word of a text is looked up, and a full hash costs more.
const LISTS: usize = 1024;

static CHARACTERS: LazyLock<Vec<Vec<(&str, u8)>>> = LazyLock::new(|| {
    let digits = DIGITS.iter().flat_map(|names| names.split(' ').zip(b'0'..));
    let letters = LETTERS
        .iter()
        .flat_map(|names| names.split(' ').zip(b'a'..));
    let mut lists = vec![Vec::new(); LISTS];
    for (name, character) in digits.chain(letters) {
        lists[list_of(name)].push((name, character));
    }
    lists
});

fn list_of(word: &str) -> usize {
    let first = word.bytes().next().map_or(0, usize::from);
    let last = word.bytes().next_back().map_or(0, usize::from);
    ((word.len() * 31 + first) * 31 + last) % LISTS
}

fn character_named(word: &str) -> Option<u8> {
    let list = &CHARACTERS[list_of(word)];
    let (_, character) = list.iter().find(|(name, _)| *name == word)?;
    Some(*character)
}

/// Splits at punctuation, and around each character of a script that has no spaces.
fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let mut start = 0;
    for (at, c) in text.char_indices() {
        if c.is_ascii_alphanumeric() {
            continue;
        }
        let next = at + c.len_utf8();
        let end = if c.is_ascii() || !c.is_alphanumeric() {
            at
        } else if is_unspaced(c) {
            next
        } else {
            continue;
        };
        if start < end {
            visit(&text[start..end]);
        }
        start = next;
    }
    if start < text.len() {
        visit(&text[start..]);
    }
}

pub(crate) fn is_unspaced(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c)
}

/// The characters that the words name or are. Any other word is dropped.
pub(crate) fn spelled_characters(text: &str) -> Vec<u8> {
    let mut text = lower_case(text);
    if text.contains("x-ray") {
        text = text.replace("x-ray", "xray");
    }
    let mut characters = Vec::new();
    let mut is_example = false;
    for_each_word(&text, |word| {
        // In "B as in bravo" and "B for bravo", the last word only repeats the letter.
        if std::mem::replace(&mut is_example, matches!(word, "in" | "for"))
            && word.as_bytes().first() == characters.last()
        {
            return;
        }
        // Latin letters and digits may stand directly before a Chinese numeral.
        let (ascii, name) = match word.char_indices().last() {
            Some((at, last)) if is_unspaced(last) => word.split_at(at),
            _ => ("", word),
        };
        characters.extend(ascii.bytes());
        if let Some(character) = character_named(name) {
            characters.push(character);
        } else if name.len() == 1 || name.bytes().all(|byte| byte.is_ascii_digit()) {
            characters.extend(name.bytes());
        }
    });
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

    #[test]
    fn every_name_gives_its_own_character() {
        for names in DIGITS {
            assert_eq!(spelled_characters(names), b"0123456789");
        }
        for names in LETTERS {
            let letters: Vec<u8> = (b'a'..).take(names.split(' ').count()).collect();
            assert_eq!(spelled_characters(names), letters);
        }
    }

    #[test]
    fn words_are_those_of_a_plain_split() {
        let text = " one,  fünf—ab七八c・d 九";
        let between_punctuation = text.split(|c: char| !c.is_alphanumeric());
        let plain = between_punctuation.flat_map(|word| word.split_inclusive(is_unspaced));
        let mut words = Vec::new();
        for_each_word(text, |word| words.push(word.to_owned()));
        assert_eq!(words, Vec::from_iter(plain));
    }
}
