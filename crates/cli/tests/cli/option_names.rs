//! Libraries name options with `option`, so that each front can spell them in its own way.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::help::offered;
use crate::support::project;

/// The crates that run another program, such as git, each with a flag that it shares with us.
const OTHER_PROGRAMS: [(&str, &str); 4] = [
    ("agent", "--config"),
    ("telemetry", "--format"),
    ("telemetry", "--since"),
    ("telemetry", "--until"),
];

/// A file's code, without its comments and its tests.
struct Source {
    /// The path from `crates`.
    path: PathBuf,
    code: String,
}

impl Source {
    fn new(path: &Path, text: &str) -> Self {
        let tests = Regex::new(r"(?m)^#\[cfg\(test\)\]\n(pub\S* )?mod \w+ \{").unwrap();
        let before_tests = tests.split(text).next().unwrap();
        let lines: Vec<&str> = before_tests
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        Self {
            path: path.to_owned(),
            code: lines.join("\n"),
        }
    }

    /// The flags of the options that it names with `option` or `in_option`.
    fn named_flags(&self) -> Vec<String> {
        let call = Regex::new(r#"\b(?:in_)?option\(\s*"([^"]*)""#).unwrap();
        call.captures_iter(&self.code)
            .map(|found| format!("--{}", found[1].replace('_', "-")))
            .collect()
    }

    /// The flags that it writes out, but for those that it gives to another program.
    fn spelled_flags(&self) -> Vec<String> {
        let is_foreign = |flag: &str| {
            let mut known = OTHER_PROGRAMS.iter();
            known.any(|(folder, foreign)| self.path.starts_with(folder) && flag == *foreign)
        };
        flags_in(&self.code)
            .into_iter()
            .filter(|flag| !is_foreign(flag))
            .collect()
    }
}

fn flags_in(text: &str) -> Vec<String> {
    let flag = Regex::new(r"--[a-z]+(-[a-z]+)*").unwrap();
    let found = flag.find_iter(text);
    found.map(|flag| flag.as_str().to_owned()).collect()
}

/// Reads the module in `file`, and each module under it that is not only for tests.
fn read_modules(file: &Path, sources: &mut Vec<Source>) {
    let text = std::fs::read_to_string(project("crates").join(file)).unwrap();
    let source = Source::new(file, &text);
    let folder = match file.file_stem().unwrap().to_str().unwrap() {
        "lib" | "main" | "mod" => file.parent().unwrap().to_owned(),
        _ => file.with_extension(""),
    };
    let declaration = Regex::new(r"(?m)^(#\[cfg\(test\)\]\n)?(?:pub\S* )?mod (\w+);").unwrap();
    for module in declaration.captures_iter(&source.code) {
        if module.get(1).is_some() {
            continue;
        }
        let beside = folder.join(format!("{}.rs", &module[2]));
        if project("crates").join(&beside).exists() {
            read_modules(&beside, sources);
        } else {
            read_modules(&folder.join(&module[2]).join("mod.rs"), sources);
        }
    }
    sources.push(source);
}

fn library_sources() -> Vec<Source> {
    let mut sources = Vec::new();
    for folder in std::fs::read_dir(project("crates")).unwrap() {
        let name = folder.unwrap().file_name();
        if name != "cli" {
            read_modules(&Path::new(&name).join("src/lib.rs"), &mut sources);
        }
    }
    assert!(sources.len() > 100, "{} files were read", sources.len());
    sources
}

fn our_flags() -> BTreeSet<String> {
    offered().iter().flat_map(|line| flags_in(line)).collect()
}

#[test]
fn every_option_that_the_code_names_is_a_flag_of_some_subcommand() {
    let flags = our_flags();
    let mut sources = library_sources();
    read_modules(Path::new("cli/src/main.rs"), &mut sources);
    let mut named = 0;
    let mut unknown = Vec::new();
    for source in &sources {
        for flag in source.named_flags() {
            named += 1;
            if !flags.contains(&flag) {
                unknown.push(format!("{}: {flag}", source.path.display()));
            }
        }
    }
    assert!(named > 0, "no option was found");
    assert!(unknown.is_empty(), "there is no such flag: {unknown:#?}");
}

#[test]
fn no_library_spells_one_of_our_flags() {
    let flags = our_flags();
    assert!(flags.contains("--time-format"));
    let mut spelled = Vec::new();
    for source in library_sources() {
        for flag in source.spelled_flags() {
            if flags.contains(&flag) {
                spelled.push(format!("{}: {flag}", source.path.display()));
            }
        }
    }
    assert!(spelled.is_empty(), "name these with `option`: {spelled:#?}");
}

#[test]
fn flags_and_options_are_found_in_code_and_not_in_comments_or_tests() {
    let text = [
        "/// As `--sheet` and option(\"sheet\") do.",
        "let advice = \"give --time-format\";",
        "error.in_option(\"max_calls\").and(option(\"since\"))",
        "#[cfg(test)]",
        "mod tests { \"--until\"; option(\"until\") }",
    ];
    let source = Source::new(Path::new("history/src/lib.rs"), &text.join("\n"));
    assert_eq!(source.spelled_flags(), ["--time-format"]);
    assert_eq!(source.named_flags(), ["--max-calls", "--since"]);
}
