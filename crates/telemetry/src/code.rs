//! Places in source code: the frames of a stack trace, and the function around a line.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use crate::data::{Change, Read};

pub(crate) const MOST_CODE_LINES: usize = 20;

/// `path.ext:12` in most languages, `"path.py", line 12` in Python and `path.cs:line 12` in .NET.
static FRAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let endings = "java|kt|scala|py|go|js|mjs|cjs|ts|rb|rs|cs|php|c|cc|cpp";
    let pattern = format!(r#"([\w./\\@-]+\.(?:{endings}))(?:", line |:line |:)(\d+)"#);
    Regex::new(&pattern).ok()
});

/// A line that declares a function: by a keyword, by assigning a function, or as a type and a name before `(`.
static DECLARATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let by_keyword = r"\b(?:def|fn|fun|function|func)\s+(?:\([^)]*\)\s*)?(\w+)";
    let by_assignment = r"(\w+)\s*[=:]\s*(?:async\s+)?(?:function\b|\([^)]*\)\s*=>)";
    let by_signature = r"^[\w\s<>\[\],.*&:?]*?(\w+)\s*\([^;]*$";
    Regex::new(&format!("{by_keyword}|{by_assignment}|{by_signature}")).ok()
});

const CONTROL_WORDS: [&str; 16] = [
    "if", "elif", "else", "for", "foreach", "while", "switch", "match", "catch", "except", "try",
    "with", "using", "return", "throw", "raise",
];

/// A line of a file, as a stack trace names it.
#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub path: String,
    pub line: usize,
}

impl Frame {
    /// How many of the last parts of its path a file shares with this frame.
    fn likeness(&self, path: &str) -> usize {
        let own = self.path.rsplit(['/', '\\']);
        own.zip(path.rsplit('/'))
            .take_while(|(a, b)| a == b)
            .count()
    }

    /// The one file that the frame means. Of several that fit as well, one in a folder of the service's name is taken.
    pub(crate) fn file_among<'a>(&self, paths: &'a [String], service: &str) -> Option<&'a String> {
        let fit = |path: &String| {
            let is_of_service = path.split('/').any(|part| part == service);
            (self.likeness(path), is_of_service)
        };
        let best = paths.iter().map(fit).max().filter(|fit| fit.0 > 0)?;
        let mut fitting = paths.iter().filter(|path| fit(path) == best);
        let first = fitting.next()?;
        fitting.next().is_none().then_some(first)
    }
}

/// The frames in a message, the innermost first.
pub fn frames_in(message: &str) -> Vec<Frame> {
    let mut frames = Vec::new();
    for found in FRAME.iter().flat_map(|frame| frame.captures_iter(message)) {
        if let Ok(line) = found[2].parse() {
            let path = found[1].to_owned();
            frames.push(Frame { path, line });
        }
    }
    // Python alone prints the innermost frame last.
    if message.contains("most recent call last") {
        frames.reverse();
    }
    frames
}

/// What is looked for in the code.
#[derive(Debug, Clone)]
pub enum Needle {
    Text(String),
    /// The first of these frames that lies in the service's own code.
    Frames(Vec<Frame>),
}

#[derive(Debug, Clone)]
pub struct CodeLine {
    pub path: String,
    pub number: usize,
    pub text: String,
    /// The name of the function that holds the line.
    pub function: Option<String>,
    /// The lines of that function, or else the line alone.
    pub(crate) extent: RangeInclusive<usize>,
    /// The commits that last touched those lines, the newest first.
    pub commits: Vec<Change>,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn declared_name(line: &str) -> Option<String> {
    let mut words = line.split(|c: char| !c.is_alphanumeric());
    let first = words.find(|word| !word.is_empty())?;
    if CONTROL_WORDS.contains(&first) {
        return None;
    }
    let found = DECLARATION.as_ref()?.captures(line)?;
    let name = found.iter().skip(1).flatten().next()?;
    Some(name.as_str().to_owned())
}

/// The function around a line, by its indentation: its name, and its lines counted from 1.
fn function_around(lines: &[&str], index: usize) -> Option<(String, RangeInclusive<usize>)> {
    let mut depth = indentation(lines[index]);
    for start in (0..index).rev() {
        let line = lines[start];
        let is_filler = matches!(line.trim().chars().next(), None | Some('{' | ')'));
        if is_filler || indentation(line) >= depth {
            continue;
        }
        depth = indentation(line);
        let Some(name) = declared_name(line) else {
            continue;
        };
        let is_inside = |line: &&&str| line.trim().is_empty() || indentation(line) > depth;
        let after = lines[index + 1..].iter().take_while(is_inside).count();
        return Some((name, start + 1..=index + 1 + after));
    }
    None
}

impl CodeLine {
    /// The line of this number, counted from 1, if the file has one.
    pub(crate) fn in_file(path: &str, content: &str, number: usize) -> Option<Self> {
        let lines: Vec<&str> = content.lines().collect();
        let index = number.checked_sub(1)?;
        let text = (*lines.get(index)?).to_owned();
        let (function, extent) = function_around(&lines, index).unzip();
        Some(Self {
            path: path.to_owned(),
            number,
            text,
            function,
            extent: extent.unwrap_or(number..=number),
            commits: Vec::new(),
        })
    }
}

impl Read<CodeLine> {
    /// The first few of a search's lines.
    pub(crate) fn first_lines(source: &str, lines: impl Iterator<Item = CodeLine>) -> Self {
        let mut read = Self::whole(source, lines.take(MOST_CODE_LINES + 1).collect());
        read.is_cut = read.rows.len() > MOST_CODE_LINES;
        read.rows.truncate(MOST_CODE_LINES);
        read
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_frame_comes_first_in_each_language() {
        for (trace, path, line) in [
            ("at a.B.c(B.java:41)\nat a.D.e(D.java:7)", "B.java", 41),
            ("at pay (/app/pay.js:12:5)", "/app/pay.js", 12),
            ("main.pay()\n/src/pay.go:9 +0x1d", "/src/pay.go", 9),
            ("at A.B() in /src/B.cs:line 3", "/src/B.cs", 3),
            (
                "Traceback (most recent call last):\nFile \"a.py\", line 1\nFile \"b.py\", line 2",
                "b.py",
                2,
            ),
        ] {
            let path = path.to_owned();
            assert_eq!(frames_in(trace)[0], Frame { path, line });
        }
    }

    #[test]
    fn a_line_is_followed_to_its_function() {
        for code in [
            "x = 1\ndef charge(a):\n    if a:\n        fail()\n    done()\nother()",
            "class L {\n  public int charge(int a) {\n    if (a > 0) {\n      fail();\n    }\n  }",
            "\nfunc (l *L) charge(a int) {\n\tfor a > 0 {\n\t\tfail()\n\t}\n}",
            "\nconst charge = async (a) => {\n  try {\n    fail();\n  } finally {}\n};",
        ] {
            let line = CodeLine::in_file("f", code, 4).unwrap();
            assert_eq!(line.function.as_deref(), Some("charge"), "{code}");
            assert_eq!(line.extent, 2..=5, "{code}");
        }
    }
}
