//! Finds the texts whose words alone predict the label, as a closing note's do whatever numbers stand in it.

use std::collections::{BTreeSet, HashMap};

use super::sample::Sample;

/// With fewer findings in the rarer class, a perfect score says little.
const FEWEST_OF_A_CLASS: usize = 5;
/// The percentage of a constant guess's errors that a text may still make.
const ERRORS_LEFT: usize = 15;

/// The words of one finding's text. A finding without any has the empty word.
type Words = BTreeSet<String>;

fn words_of(texts: &[impl AsRef<str>]) -> Words {
    let tokens = texts
        .iter()
        .flat_map(|text| text.as_ref().split(|c: char| !c.is_alphanumeric()));
    let is_word = |token: &&str| !token.is_empty() && token.chars().all(char::is_alphabetic);
    tokens.filter(is_word).map(str::to_lowercase).collect()
}

#[derive(Clone, Copy, Default)]
struct Seen {
    attacks: u32,
    all: u32,
}

/// The findings that are guessed wrong when each is judged by its most telling word, as the others used that word.
fn errors(mut texts: Vec<Words>, attacks: &[Option<bool>], usual_guess: bool) -> usize {
    for words in texts.iter_mut().filter(|words| words.is_empty()) {
        words.insert(String::new());
    }
    let labelled = || {
        texts
            .iter()
            .zip(attacks)
            .filter_map(|(words, attack)| Some((words, (*attack)?)))
    };
    let mut seen: HashMap<&str, Seen> = HashMap::new();
    for (words, is_attack) in labelled() {
        for word in words {
            let counts = seen.entry(word).or_default();
            counts.attacks += u32::from(is_attack);
            counts.all += 1;
        }
    }
    let is_wrong = |(words, is_attack): &(&Words, bool)| {
        let leaning = |word: &String| {
            let counts = seen[word.as_str()];
            let other_attacks = f64::from(counts.attacks - u32::from(*is_attack));
            // Laplace's rule keeps a word that was seen once from outweighing a common one.
            (other_attacks + 1.0) / f64::from(counts.all + 1) - 0.5
        };
        let strongest = words
            .iter()
            .map(leaning)
            .max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let guess = strongest
            .filter(|leaning| *leaning != 0.0)
            .map_or(usual_guess, |leaning| leaning > 0.0);
        guess != *is_attack
    };
    labelled().filter(is_wrong).count()
}

/// The paths of the fields, and `title`, that tell attacks from the rest almost perfectly, and better than the rule does.
pub(super) fn find(sample: &Sample) -> Vec<String> {
    let findings = &sample.findings;
    let attacks: Vec<Option<bool>> = findings
        .iter()
        .map(|closed| Some(closed.closure.label.known()?.is_attack()))
        .collect();
    let count = |class| {
        attacks
            .iter()
            .filter(|attack| **attack == Some(class))
            .count()
    };
    let constant_errors = count(true).min(count(false));
    if constant_errors < FEWEST_OF_A_CLASS {
        return Vec::new();
    }
    let usual_guess = count(true) > count(false);
    let rules = findings
        .iter()
        .map(|closed| Words::from_iter(closed.finding.rule().map(str::to_owned)));
    let rule_errors = errors(rules.collect(), &attacks, usual_guess);
    let predicts = |texts: Vec<Words>| {
        if texts.iter().all(Words::is_empty) {
            return false;
        }
        let own_errors = errors(texts, &attacks, usual_guess);
        own_errors * 100 <= constant_errors * ERRORS_LEFT && own_errors * 2 < rule_errors
    };

    let mut found = Vec::new();
    let titles = findings
        .iter()
        .map(|closed| words_of(closed.finding.title.as_slice()));
    if predicts(titles.collect()) {
        found.push("title".to_owned());
    }
    // A field that is mostly empty cannot tell most of the rarer class apart.
    for (path, cells) in sample
        .fields
        .iter()
        .filter(|(_, cells)| cells.len() * 2 >= constant_errors)
    {
        let mut texts = vec![Words::new(); findings.len()];
        for cell in cells {
            texts[cell.row] = words_of(&cell.texts);
        }
        if predicts(texts) {
            found.push(path.clone());
        }
    }
    found
}
