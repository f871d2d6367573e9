//! What keeps one request, one file or one client from taking the server. `benchmarks/limits.py` measures it.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

const MIB: usize = 1024 * 1024;
const TOO_FAR: &str = "expands past the limit of 32 MiB and 100 times its size";

/// A small workbook whose rows all share one long text.
fn workbook_with_shared_text(rows: u32) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    let text = "x".repeat(32_000);
    let header = ["id", "closed_at", "label", "text"];
    sheet.write_row(0, 0, header).unwrap();
    for row in 1..=rows {
        let cells = [&row.to_string(), "2026-01-01", "tp", &text];
        sheet.write_row(row, 0, cells).unwrap();
    }
    book.save_to_buffer().unwrap()
}

fn tiny_objects() -> String {
    format!(r#"{{"id": [{}{{}}]}}"#, r#"{"a":1},"#.repeat(300_000))
}

#[test]
fn a_file_that_expands_too_far_is_refused_by_the_command_and_by_the_server() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let rows = (0..3000).map(|row| format!("{row},2026-01-01,tp,x\n"));
    let long_name = format!(
        "id,closed_at,label,{}\n{}",
        "n".repeat(50_000),
        rows.collect::<String>()
    );
    let heavy_row = tiny_objects();
    for (name, bytes, refusal) in [
        ("book.xlsx", workbook_with_shared_text(3000), TOO_FAR),
        ("names.csv", long_name.into(), TOO_FAR),
        ("row.json", format!("[{heavy_row}]").into(), "96 MiB"),
        ("row.jsonl", heavy_row.into(), "96 MiB"),
    ] {
        desk.write(name, &bytes);
        desk.fails(&format!("replay {name}"), 2, &[refusal]);
        let request = json!({"upload_id": server.upload(&key, name, bytes)});
        let run = server.ends(&key, &server.start(&key, "replay", request), "failed");
        assert!(run["reason"].as_str().unwrap().contains(refusal), "{run}");
    }
}

#[test]
fn an_uploaded_workbook_expands_to_no_more_than_half_of_the_servers_memory() {
    let desk = Desk::for_serving(json!({"server": {"memory_mib": 64}}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let upload = server.upload(&key, "book.xlsx", workbook_with_shared_text(1060));
    let refusal = server.preview(422, &key, "replay", json!({"upload_id": upload}));
    assert!(refusal.to_string().contains("memory_mib"), "{refusal}");
}

#[test]
fn a_body_is_refused_for_its_values_and_not_for_the_marks_in_its_texts() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let bearer = format!("Bearer {key}");
    let server = desk.serve();
    for route in ["POST /mcp", "POST /api/v1/triage"] {
        let answer = server.send(route, &[("authorization", &bearer)], tiny_objects());
        assert_eq!(answer.status, 413, "{}", answer.text);
        assert!(answer.text.contains("too many values"), "{}", answer.text);
    }
    let finding = json!({"finding_id": "1", "text": "{[".repeat(200_000)});
    let body = json!({"findings": [finding], "agent": "builtin:constant"});
    server.expect(200, &key, "POST /api/v1/triage", body);
}

#[test]
fn an_upload_that_needs_more_than_the_whole_budget_is_stored_whole() {
    let desk = Desk::for_serving(json!({"server": {"memory_mib": 64}}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let file: Vec<u8> = (0..=250).cycle().take(17 * MIB + 1).collect();
    server.upload(&key, "large.csv", file.clone());
    let stored: Vec<u8> = desk.sql(async |store| {
        let query = sqlx::query_scalar("SELECT body FROM uploads");
        query.fetch_one(store).await.unwrap()
    });
    assert!(stored == file);
}

#[test]
fn a_page_of_large_records_ends_early_and_the_next_ones_hold_the_rest() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let request = json!({"connector_id": "file", "agent": "builtin:constant"});
    let run = server.complete(&key, "replay", request);
    let path = format!("{REPLAY}/{}/decisions?limit=1000", id_of(&run));
    let whole = server.get(&key, &path);
    let exported = desk.ok("runs decisions latest");

    // White space makes the stored results large, and leaves what they say as it is.
    let padding = " ".repeat(MIB / 2);
    desk.sql(async |store| {
        let pad = sqlx::query("UPDATE results SET body = body || $1 WHERE unit < 20");
        pad.bind(padding).execute(store).await.unwrap();
    });

    let mut items = Vec::new();
    let mut offsets = Vec::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let mut page = server.get(&key, &format!("{path}&offset={offset}"));
        items.append(page["items"].as_array_mut().unwrap());
        offsets.push(std::mem::replace(&mut offset, page["next_offset"].take()));
    }
    assert_eq!(offsets, [0, 7, 14]);
    assert_eq!(json!(items), whole["items"]);
    assert_eq!(desk.ok("runs decisions latest"), exported);
}

#[test]
fn a_page_of_approvals_with_large_findings_ends_early() {
    let model = Mock::new(|_| Reply::json(json!({"verdict": "false_positive", "confidence": 0.9})));
    let desk = Desk::for_serving(json!({"agents": {"own": {"url": model.url}}}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let finding = |id: u32| json!({"finding_id": id.to_string(), "text": "x".repeat(3 * MIB / 2)});
    let body = json!({"agent": "own", "findings": [finding(1), finding(2), finding(3)]});
    server.expect(200, &key, "POST /api/v1/triage", body);
    let first = server.get(&key, "/api/v1/approvals");
    assert_eq!(first["next_offset"], 2);
    let second = server.get(&key, "/api/v1/approvals?offset=2");
    assert_eq!(second["items"].as_array().unwrap().len(), 1);
    assert!(second["next_offset"].is_null());
}

#[test]
fn a_run_under_which_the_server_keeps_dying_is_failed_and_can_be_resumed() {
    // Opening a pipe that nobody writes to never ends, so each server is killed while it prepares the run.
    let desk =
        Desk::for_serving(json!({"connectors": {"pipe": {"type": "file", "path": "pipe.csv"}}}));
    let pipe = desk.path("pipe.csv");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let key = desk.key("default", &SCOPES);
    let mut server = desk.serve();
    let request = json!({"connector_id": "pipe", "agent": "builtin:constant"});
    let run = server.start(&key, "replay", request);
    let tries_begun = || -> Option<String> {
        desk.sql(async |store| {
            let sql = "SELECT body FROM run_parts WHERE name = 'unended-preparations-v1'";
            sqlx::query_scalar(sql).fetch_optional(store).await.unwrap()
        })
    };
    for tries in ["1", "2", "3"] {
        wait_until(|| tries_begun().as_deref() == Some(tries));
        drop(server);
        server = desk.serve();
    }
    let failed = server.ends(&key, &run, "failed");
    assert!(
        failed["reason"]
            .as_str()
            .unwrap()
            .contains("stopped 3 times")
    );

    std::fs::rename(desk.path("history.csv"), pipe).unwrap();
    server.expect(202, &key, &format!("POST {run}/resume"), Value::Null);
    server.ends(&key, &run, "completed");
}

#[test]
fn connections_that_never_finish_their_headers_give_way_to_requests() {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let usual = desk.command("serve --listen 127.0.0.1:0");
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 100 && exec "$@""#, "sh"]);
    limited.arg(usual.get_program()).args(usual.get_args());
    limited.current_dir(desk.path("."));
    limited.env("PROBATIVE_STORE", desk.path("store.db"));
    let server = desk.serve_with(limited);
    let mut unfinished = Vec::new();
    for _ in 0..120 {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        stream.write_all(b"GET /healthz HTTP/1.1\r\nHost").unwrap();
        unfinished.push(stream);
    }
    let request = json!({"connector_id": "file", "agent": "builtin:constant"});
    server.complete(&key, "replay", request);

    // The oldest has been closed to make room, and the newest can still finish its request.
    assert!(!matches!(unfinished[0].read(&mut [0]), Ok(1)));
    let mut status = [0; 12];
    unfinished[119].write_all(b": x\r\n\r\n").unwrap();
    unfinished[119].read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
}
