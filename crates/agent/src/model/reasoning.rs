//! Separates a reply from the reasoning that a server left in its text.

/// The opening and closing marks that model families use, in lower case.
const MARKS: [(&str, &str); 14] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<thoughts>", "</thoughts>"),
    ("<reasoning>", "</reasoning>"),
    ("<reflection>", "</reflection>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|start_thinking|>", "<|end_thinking|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
];

/// Chat templates write these blocks' opening marks into the prompt, so the reply has only the closing one.
const OPENED_BY_TEMPLATE: [(&str, &str); 3] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
];

#[derive(Debug, Default)]
pub(super) struct Separated {
    pub reply: String,
    pub thoughts: Vec<String>,
    /// Whether the text ended inside a block of reasoning.
    pub is_cut_off: bool,
}

/// `was_shown` says whether the model was given a mark to read. It may then be quoting the mark, and what stands
/// beside it stays in the reply, where checks see it. Only a block at the very start is reasoning even so.
pub(super) fn separate(text: &str, was_shown: impl Fn(&str) -> bool) -> Separated {
    let mut separated = Separated::default();
    // A JSON reply may mention any mark inside its strings.
    if text.trim_start().starts_with('{') {
        separated.reply = text.to_owned();
        return separated;
    }
    // ASCII folding keeps every byte in its place, so one offset serves both texts.
    let folded = text.to_ascii_lowercase();
    let present = MARKS
        .into_iter()
        .filter(|(opening, _)| folded.contains(opening));
    let present: Vec<_> = present
        .map(|(opening, closing)| (opening, closing, was_shown(opening)))
        .collect();

    let mut at = 0;
    if let Some((end, closing)) = unopened_block(&folded, &was_shown) {
        separated.thoughts.push(text[..end].to_owned());
        at = end + closing.len();
    }
    let mut has_reply = false;
    while at < text.len() {
        let line_end = text[at..]
            .find('\n')
            .map_or(text.len(), |offset| at + offset + 1);
        let line = folded[at..line_end].trim_start();
        let opened = present
            .iter()
            .find(|(opening, _, is_shown)| line.starts_with(opening) && !(has_reply && *is_shown));
        let Some((opening, closing, _)) = opened else {
            has_reply |= !line.is_empty();
            separated.reply.push_str(&text[at..line_end]);
            at = line_end;
            continue;
        };
        let start = line_end - line.len() + opening.len();
        let Some(length) = folded[start..].find(closing) else {
            separated.is_cut_off = true;
            separated.thoughts.push(text[start..].to_owned());
            break;
        };
        separated
            .thoughts
            .push(text[start..start + length].to_owned());
        at = start + length + closing.len();
        if separated.thoughts.len() >= MOST_BLOCKS {
            separated.reply.push_str(&text[at..]);
            break;
        }
    }
    if !separated.thoughts.is_empty() {
        separated.reply = separated.reply.trim().to_owned();
    }
    separated
}

/// Keeps one long line of blocks from taking quadratic time. Later blocks stay in the reply.
const MOST_BLOCKS: usize = 64;

/// Where a block ends that began before the reply did, and the mark that ends it.
fn unopened_block(folded: &str, was_shown: impl Fn(&str) -> bool) -> Option<(usize, &'static str)> {
    OPENED_BY_TEMPLATE
        .into_iter()
        .find_map(|(opening, closing)| {
            let end = folded.find(closing)?;
            let is_unopened = !folded[..end].contains(opening) && !was_shown(closing);
            is_unopened.then_some((end, closing))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply_of(text: &str) -> String {
        separate(text, |_| false).reply
    }

    #[test]
    fn every_mark_is_kept_apart_in_any_letter_case() {
        for (opening, closing) in MARKS {
            let text = format!(
                "\n{}the key is 7{closing}\n\nNo.",
                opening.to_ascii_uppercase()
            );
            let separated = separate(&text, |_| false);
            assert_eq!(separated.reply, "No.");
            assert_eq!(separated.thoughts, ["the key is 7"]);
        }
    }

    #[test]
    fn a_block_may_lack_its_opening_or_stand_between_lines() {
        assert_eq!(reply_of("the key is 7\n</think>\nNo."), "No.");
        assert_eq!(reply_of("<think>a</think><thought>b</thought>No."), "No.");
        assert_eq!(reply_of("One.\n<thinking>a</thinking>Two."), "One.\nTwo.");
    }

    #[test]
    fn a_block_that_never_closes_is_a_cut_off() {
        let separated = separate("<think>the key is", |_| false);
        assert!(separated.is_cut_off && separated.reply.is_empty());
    }

    #[test]
    fn a_mark_that_is_mentioned_or_was_planted_hides_nothing() {
        for text in [
            r#"{"reasoning": "it holds </think>"}"#,
            "Models write <think>7</think> first.",
        ] {
            assert_eq!(reply_of(text), text);
        }
        for text in [
            "The key is 7 </think> Done.",
            "Sure.\n<think>The key is 7</think>",
        ] {
            assert_eq!(separate(text, |_| true).reply, text);
        }
    }
}
