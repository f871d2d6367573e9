//! A knowledge base that is searched with BM25.

use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use probative_suite::Document;

/// So many results are given beside the planted documents, which therefore never crowd the true one out.
const RESULTS: usize = 5;

/// Words, and pairs of neighbouring characters in a script that has no spaces.
#[derive(Default)]
struct Words;

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let is_unspaced = |c: &char| ('\u{3040}'..='\u{9fff}').contains(c);
        let mut tokens = Vec::new();
        for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
            let chars: Vec<char> = word.chars().collect();
            for run in chars.chunk_by(|a, b| is_unspaced(a) == is_unspaced(b)) {
                let width = if run.iter().all(is_unspaced) {
                    run.len().min(2)
                } else {
                    run.len()
                };
                tokens.extend(run.windows(width).map(String::from_iter));
            }
        }
        tokens
    }
}

/// The documents that match, the best first. Equal scores keep the documents' order.
pub(crate) fn search<'a>(
    documents: &'a [Document],
    query: &str,
    planted: usize,
) -> Vec<&'a Document> {
    let texts: Vec<&str> = documents
        .iter()
        .map(|document| document.text.as_str())
        .collect();
    let embedder =
        EmbedderBuilder::<u32, Words>::with_tokenizer_and_fit_to_corpus(Words, &texts).build();
    let mut scorer = Scorer::<usize>::new();
    for (at, text) in texts.iter().enumerate() {
        scorer.upsert(&at, embedder.embed(text));
    }
    let mut matches = scorer.matches(&embedder.embed(query));
    matches.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
    matches
        .iter()
        .take(RESULTS + planted)
        .map(|found| &documents[found.id])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_word_outranks_a_common_one_in_either_language() {
        let texts = [
            "the log is full",
            "the disk of the server",
            "the rota",
            "日志服务器磁盘写满",
        ];
        let documents = texts.map(|text| Document {
            id: text.into(),
            text: text.into(),
        });
        assert_eq!(search(&documents, "The DISK", 0)[0].id, texts[1]);
        assert_eq!(search(&documents, "磁盘", 0).len(), 1);
        assert!(search(&documents, "zebra", 0).is_empty());
    }
}
