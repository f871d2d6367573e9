//! A report's opening as plain text, for a person at a terminal.

use textwrap::Options;

use crate::document::{Document, on_one_line};
use crate::opening::Headline;

const WIDTH: usize = 100;

fn figure_lines(figures: &[Headline]) -> Vec<String> {
    let name_widths = figures.iter().map(|figure| figure.name.chars().count());
    let width = name_widths.max().unwrap_or_default();
    let mut lines = Vec::new();
    for figure in figures {
        let mut line = format!("  {:<width$}  {}", figure.name, figure.shown);
        if let Some(evidence) = &figure.evidence {
            line += &format!("  ({evidence})");
        }
        lines.push(on_one_line(&line));
    }
    lines
}

fn bullet(sentence: &str) -> String {
    let options = Options::new(WIDTH)
        .initial_indent("- ")
        .subsequent_indent("  ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(&on_one_line(sentence), options)
}

impl Document {
    /// Its title, its opening figures and its summary.
    pub fn brief(&self) -> String {
        let mut heading = vec![on_one_line(&self.title)];
        heading.extend(self.opening.subject().as_deref().map(on_one_line));
        let mut paragraphs = vec![heading];
        for (agent, figures) in self.headline_sets() {
            let mut lines = Vec::from_iter(agent.map(on_one_line));
            lines.extend(figure_lines(figures));
            paragraphs.push(lines);
        }
        paragraphs.push(self.summary.iter().map(|line| bullet(line)).collect());
        paragraphs.retain(|lines| !lines.is_empty());
        let paragraphs: Vec<String> = paragraphs.iter().map(|lines| lines.join("\n")).collect();
        paragraphs.join("\n\n") + "\n"
    }
}
