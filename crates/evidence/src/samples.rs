//! Awkward bytes, on which the tests hold each quick search to a plain one.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// What a search drops, joins across, or reads as another character.
const ODD_PIECES: [&str; 16] = [
    " ", "\n", "\\n", "\\", "<b>", "</i>", "<", "*", "\u{200b}", "\u{a0}", "\u{212a}", "İ", "é",
    "密", "Ａ", "\u{fffd}",
];

pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..40)
}

/// Writes a character as it is, or now and then in another form or with something beside it.
fn disguised(c: char, choice: usize) -> Vec<u8> {
    let text = match (choice, c) {
        (0..16, _) => format!("{c}{}", ODD_PIECES[choice]),
        (16, _) => return [c.to_string().as_bytes(), &[0xc3]].concat(),
        (17, _) => return [c.to_string().as_bytes(), &[0x80]].concat(),
        (18, '!'..='~') => char::from_u32(u32::from(c) + 0xfee0).unwrap().to_string(),
        (19..100, 'k') => "\u{212a}".to_owned(),
        (19..100, _) => c.to_uppercase().to_string(),
        _ => c.to_string(),
    };
    text.into_bytes()
}

/// The text, a little disguised, between two stretches of noise.
pub fn around(text: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let length = text.chars().count();
    let choices = prop::collection::vec(0..100 + 8 * length, length);
    (noise(), choices, noise()).prop_map(move |(before, choices, after)| {
        let chars = text.chars().zip(choices);
        let middle = chars.flat_map(|(c, choice)| disguised(c, choice)).collect();
        [before, middle, after].concat()
    })
}
