//! Markdown that also reads well on a terminal.

use probative_core::text::count;

use crate::document::{Block, Cell, Document, Table, on_one_line};
use crate::words;

/// Columns are padded to line up, but not to the width of one very long cell.
const WIDEST_PADDING: usize = 48;

pub(crate) fn render(document: &Document) -> String {
    let mut paragraphs = vec![format!("# {}", escape(&document.title))];
    paragraphs.push(list(&document.summary));
    paragraphs.extend(document.opening_blocks().iter().map(render_block));
    for section in &document.sections {
        paragraphs.push(format!("## {}", escape(&section.title)));
        paragraphs.extend(section.blocks.iter().map(render_block));
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n") + "\n"
}

fn render_block(block: &Block) -> String {
    match block {
        Block::Paragraph(text) | Block::Latency(text) => escape(text),
        Block::List(items) => list(items),
        Block::Table(table) => render_table(table),
        Block::Chart(_) => String::new(),
    }
}

fn list(items: &[String]) -> String {
    items
        .iter()
        .map(|item| format!("- {}", escape(item)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Makes text inert: no emphasis, link, image, HTML, table cell or line of its own.
fn escape(text: &str) -> String {
    let chars: Vec<char> = on_one_line(text).chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| chars.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in chars.iter().enumerate() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Within a word an underscore is not emphasis, and true_positive stays readable.
            '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => {
                escaped.extend(['\\', *c])
            }
            // Bare addresses would become links.
            ':' if chars[at..].starts_with(&[':', '/', '/']) => escaped.push_str("\\:"),
            '.' if chars[..at].ends_with(&['w', 'w', 'w']) => escaped.push_str("\\."),
            _ => escaped.push(*c),
        }
    }
    escaped
}

fn code(text: &str) -> String {
    // A code span cannot escape these, so such text is shown as escaped prose.
    if text.is_empty() || text.contains(['`', '|', '<', '[', '\\']) {
        return escape(text);
    }
    format!("`{}`", on_one_line(text))
}

struct Column {
    width: usize,
    is_right_aligned: bool,
}

impl Column {
    fn pad(&self, text: &str) -> String {
        let width = self.width;
        if self.is_right_aligned {
            format!("{text:>width$}")
        } else {
            format!("{text:<width$}")
        }
    }

    /// Its part of the line under the header.
    fn rule(&self) -> String {
        let end = if self.is_right_aligned { ":" } else { "-" };
        "-".repeat(self.width - 1) + end
    }
}

fn table_line(texts: &[String], columns: &[Column]) -> String {
    let padded: Vec<String> = texts
        .iter()
        .zip(columns)
        .map(|(text, column)| column.pad(text))
        .collect();
    format!("| {} |", padded.join(" | "))
}

fn render_table(table: &Table) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) => escape(text),
        Cell::Code(text) => code(text),
        Cell::Count(n) => count(*n),
        Cell::Figure(figure, unit) => escape(&words::figure(figure, *unit)),
    };
    let header: Vec<String> = table.header.iter().map(|name| escape(name)).collect();
    let rows: Vec<Vec<String>> = table
        .rows
        .iter()
        .map(|row| row.iter().map(cell).collect())
        .collect();
    let mut columns = Vec::new();
    for at in 0..header.len() {
        let texts = rows.iter().chain([&header]).filter_map(|row| row.get(at));
        let widths = texts.map(|text| text.chars().count());
        columns.push(Column {
            width: widths
                .filter(|width| *width <= WIDEST_PADDING)
                .fold(3, usize::max),
            is_right_aligned: table.is_counts(at),
        });
    }
    let rule: Vec<String> = columns.iter().map(Column::rule).collect();
    let mut lines = vec![table_line(&header, &columns), table_line(&rule, &columns)];
    for row in &rows {
        lines.push(table_line(row, &columns));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        assert_eq!(
            escape("<b>a|b</b>\n# ![x](http://y) _z_ true_positive \u{1b}[0m"),
            "&lt;b&gt;a\\|b&lt;/b&gt; \\# !\\[x\\](http\\://y) \\_z\\_ true_positive \u{fffd}\\[0m"
        );
        assert_eq!(code("a`|b"), "a\\`\\|b");
    }
}
