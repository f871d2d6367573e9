//! The GitHub Action's own script, run by Bash with the built binary on the `PATH`.

#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::support::*;

const REPLAY: &str = "replay history.csv --agent builtin:constant --resamples 10";

/// `prelude` is run before the step's script.
fn step(desk: &Desk, prelude: &str, arguments: &str) -> Ran {
    let (_, block) = include_str!("../../../../action.yml")
        .split_once("run: |\n")
        .unwrap();
    let script: Vec<&str> = block
        .lines()
        .map(|line| line.strip_prefix("        ").unwrap_or(line))
        .collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_probative")).parent().unwrap();
    let output = Command::new("bash")
        .args([
            "--noprofile",
            "--norc",
            "-c",
            &format!("{prelude}\n{}", script.join("\n")),
        ])
        .current_dir(desk.path(""))
        .env_clear()
        .env(
            "PATH",
            format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()),
        )
        .env("PROBATIVE_STORE", desk.path("store.db"))
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .env("ARGUMENTS", arguments)
        .output()
        .unwrap();
    Ran::from(output)
}

#[test]
fn arguments_that_cannot_be_split_fail_the_step_before_anything_runs() {
    let desk = Desk::with_history(40);
    for (arguments, cause) in [
        (
            format!("{REPLAY} --name it's --gate macro_f1>=1"),
            "(') that is never closed",
        ),
        (
            format!("{REPLAY} it's --gate 'macro_f1>=1'"),
            "(') that is never closed",
        ),
        (
            format!("{REPLAY} \"--gate macro_f1>=1"),
            "(\") that is never closed",
        ),
        (format!("{REPLAY} \\"), "end in a backslash"),
        (" \n".to_owned(), "are empty"),
    ] {
        let ran = step(&desk, "", &arguments);
        assert!(
            ran.status == 2 && ran.err.contains(cause),
            "{arguments}: {ran:?}"
        );
        assert!(!desk.path("store.db").exists());
    }
}

#[test]
fn a_gate_after_a_quoted_apostrophe_decides_the_step() {
    for (least, status) in [(0, 0), (1, 1)] {
        let desk = Desk::with_history(40);
        std::fs::rename(desk.path("history.csv"), desk.path("Bob's history.csv")).unwrap();
        let replay = REPLAY.replace("history.csv", "\"Bob's history.csv\"");
        let ran = step(
            &desk,
            "",
            &format!("{replay} \\\n  --gate 'macro_f1>={least}'\n"),
        );
        assert_eq!(ran.status, status, "{ran:?}");
        assert!(desk.read("summary.md").contains("## Method"));
    }
}

#[test]
fn words_are_split_as_a_shell_would_and_never_expanded() {
    let desk = Desk::with_history(1);
    let show_words = r#"probative() { printf '[%s]' "$@"; }"#;
    for (arguments, words) in [
        (r#"a 'b c' "d e" f\ g '' h"#, "[a][b c][d e][f g][][h]"),
        (
            r#""it's" it\'s 'it'\''s' 'say "x"'"#,
            r#"[it's][it's][it's][say "x"]"#,
        ),
        (
            r#""a\"b" "a\\b" "a\b" 'a\\b' "\$x""#,
            r#"[a"b][a\b][a\b][a\\b][$x]"#,
        ),
        ("a \\\n b\nc\r\n'd\ne'\n", "[a][b][c][d\ne]"),
        (
            "$PATH $(echo x) `echo x` * ~ x>=1 ; # é",
            "[$PATH][$(echo][x)][`echo][x`][*][~][x>=1][;][#][é]",
        ),
    ] {
        assert_eq!(step(&desk, show_words, arguments).out, words);
    }
}
