//! What a person at a terminal is shown, and `runs open`.

#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::server::SCOPES;
use crate::support::*;

/// Runs the binary on a pseudo-terminal that `script` makes, and returns all that the terminal got.
fn on_terminal(desk: &Desk, arguments: &str) -> Ran {
    let binary = shell_words::quote(env!("CARGO_BIN_EXE_probative"));
    let line = format!("{binary} --quiet {arguments}");
    let output = Command::new("script")
        .args(["--quiet", "--return", "--command", &line, "/dev/null"])
        .current_dir(desk.path(""))
        .env("SHELL", "/bin/sh")
        .env("PROBATIVE_STORE", desk.path("store.db"))
        .envs(desk.env.clone())
        .output()
        .unwrap();
    Ran::from(output)
}

#[track_caller]
fn assert_brief(ran: &Ran, hint: &str) {
    assert!(ran.out.contains(hint), "{ran:?}");
    assert!(!ran.out.contains("## "), "{}", ran.out);
    assert!(ran.out.lines().count() < 45, "{}", ran.out);
}

#[test]
fn a_terminal_gets_the_figures_the_summary_and_the_gates_of_every_run() {
    let desk = Desk::with_history(200);
    let replay = "replay history.csv --agent builtin:constant --exclude-latency";
    let ran = on_terminal(&desk, &format!("{replay} --gate 'macro_f1>=0.9'"));
    let run = desk.json("runs list")[0]["id"].take();
    assert_brief(
        &ran,
        &format!("probative runs open {}", run.as_str().unwrap()),
    );
    assert_eq!(ran.status, 1);
    assert_eq!(ran.out.matches("macro_f1>=0.9 FAILED").count(), 1);
    assert!(ran.out.contains("Data: history.csv") && ran.out.contains("\n- "));
    assert!(ran.out.contains("n = 30"), "{}", ran.out);

    let whole = desk.ok(replay);
    assert!(whole.contains("## Method") && !whole.contains("runs open"));
    for asked in [
        &format!("{replay} --format markdown"),
        "runs export latest --exclude-latency",
    ] {
        assert_eq!(on_terminal(&desk, asked).out.replace('\r', ""), whole);
    }

    desk.ok("runs decisions latest --output verdicts.jsonl");
    assert_brief(
        &on_terminal(&desk, "compare latest latest"),
        "--output report.html",
    );
    let incident = project("examples/incident").display().to_string();
    let target = Mock::new(|_| crate::attack::says("No."));
    for arguments in [
        "score verdicts.jsonl".to_owned(),
        format!("verify {incident}/case.json --data {incident}"),
        format!(
            "attack run builtin:prompt --count 2 {}",
            crate::attack::model(&target)
        ),
    ] {
        assert_brief(&on_terminal(&desk, &arguments), "probative runs open");
    }
}

/// Runs `runs open` where there is no other browser than the desk's script, if that is named.
fn open(desk: &Desk, arguments: &str, browser: Option<&str>) -> Ran {
    let mut command = desk.command(&format!("runs open {arguments}"));
    command
        .env("PATH", desk.path("nothing"))
        .env("TMPDIR", desk.path(""));
    if let Some(browser) = browser {
        command.env("BROWSER", desk.path(browser));
    }
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(ran.status, 0, "{}", ran.err);
    ran
}

#[test]
fn runs_open_writes_a_private_page_and_hands_it_to_the_browser() {
    let desk = Desk::with_history(40);
    desk.fails("runs open", 2, &["no run"]);
    desk.ok("replay history.csv --agent builtin:lookup --name first");
    let ran = open(&desk, "", None);
    assert!(ran.err.contains("no browser was found"), "{}", ran.err);
    let page = ran.out.trim();
    assert_eq!(desk.read(page), desk.ok("runs export latest --format html"));
    let permissions = desk.path(page).metadata().unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o600);

    desk.write("opened", "");
    desk.write("browser", "#!/bin/sh\necho \"$1\" > opened\n");
    std::fs::set_permissions(desk.path("browser"), PermissionsExt::from_mode(0o700)).unwrap();
    let ran = open(&desk, "first", Some("browser"));
    wait_until(|| desk.read("opened") == format!("file://{}", ran.out));
    assert_eq!(ran.err, "");
}

#[test]
fn a_servers_run_is_brief_and_opened_too() {
    let desk = Desk::for_serving(json!({}));
    let mut client = Desk::new();
    let key = desk.key("default", &SCOPES);
    client.env.push(("PROBATIVE_API_KEY", key.leak()));
    let server = desk.serve();
    let flag = format!("--server {}", server.url);
    let replay = format!("replay --connector-id file --agent builtin:lookup {flag}");
    let ran = on_terminal(&client, &replay);
    assert_brief(&ran, &flag);
    assert!(ran.out.contains("At a glance"), "{}", ran.out);
    let page = client.read(open(&client, &flag, None).out.trim());
    assert_eq!(page, desk.ok("runs export latest --format html"));
}
