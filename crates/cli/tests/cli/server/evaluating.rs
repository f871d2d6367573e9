//! What a preview tells of an upload, how a request changes that, and saved profiles.

use super::*;

const NOTE: &str = "备注 v1.2";
const RULE: &str = "Regel, a=b";

/// A history in which no column has a usual name. Its last column is empty.
fn odd_history(findings: usize) -> String {
    let mut text = format!("Nr.,Fertig am,\"Urteil, final\",\"{RULE}\",{NOTE},#,%,Leer\n");
    for number in 0..findings {
        let time = jiff::Timestamp::from_second(NEW_YEAR + 86_400 * number as i64).unwrap();
        let label = ["böse", "harmlos"][number % 2];
        let time = time.strftime("%d.%m.%Y %H:%M");
        text += &format!(
            "N{number},{time},{label},R{},note {},x,y,\n",
            number % 3,
            number % 5
        );
    }
    text
}

fn odd_reading(upload: &Value) -> Value {
    json!({
        "upload_id": upload,
        "map": {"finding_id": "Nr.", "closed_at": "Fertig am", "disposition": "Urteil, final", "rule_name": RULE},
        "labels": {"böse": "true_positive", "harmlos": "benign"},
        "hide": [NOTE, "#", "Leer"],
        "time_format": "%d.%m.%Y %H:%M",
        "timezone": "Asia/Tokyo",
    })
}

fn serving() -> (Desk, String, Served) {
    let desk = Desk::for_serving(json!({}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    (desk, key, server)
}

#[test]
fn columns_with_odd_names_are_shown_with_samples_and_can_be_mapped_and_hidden() {
    let (_desk, key, server) = serving();
    let upload = server.upload(&key, "odd.csv", odd_history(40));
    let refusal = server.preview(422, &key, "replay", json!({"upload_id": upload}));
    let columns = &refusal["inspection"]["columns"];
    assert_eq!(columns.as_array().unwrap().len(), 8);
    assert_eq!(
        item(columns, "column", NOTE)["samples"],
        json!(["note 0", "note 1", "note 2"])
    );

    let preview = server.preview(200, &key, "replay", odd_reading(&upload));
    let inspection = &preview["inspection"];
    assert_eq!(
        *item(&inspection["columns"], "column", RULE),
        json!({"column": RULE, "read_as": ["rule_name"], "withheld": null, "hidden": false, "samples": ["R0", "R1", "R2"]})
    );
    let hidden = json!([false, false, false, false, true, true, false, true]);
    assert_eq!(each(&inspection["columns"], "hidden"), hidden);
    assert_eq!(
        inspection["labels"][0],
        json!({"text": "böse", "read_as": "true_positive", "findings": 20})
    );
    assert!(!inspection.to_string().contains("--"), "{inspection}");

    let question = &preview["first_question"];
    assert_eq!(question["finding"]["fields"], json!({"%": "y"}));
    let run = server.complete(&key, "replay", odd_reading(&upload));
    assert_eq!(run["tasks"], preview["calls"]);
    let decisions = server.get(&key, &format!("{REPLAY}/{}/decisions", id_of(&run)));
    assert_eq!(decisions["items"][0]["evidence"], *question);
}

#[test]
fn a_dot_in_a_header_does_not_make_one_column_part_of_another() {
    let (_desk, key, server) = serving();
    let text = history(40).replacen("rule_id,host,src", "rule_id,box,box.name", 1);
    let upload = server.upload(&key, "dots.csv", text);
    let body = json!({"upload_id": upload, "map": {"host": "box.name"}});
    let columns = server.preview(200, &key, "replay", body)["inspection"]["columns"].take();
    assert_eq!(item(&columns, "column", "box")["read_as"], json!([]));
    assert_eq!(
        item(&columns, "column", "box.name")["read_as"],
        json!(["host"])
    );
}

#[test]
fn a_workbooks_sheets_are_listed_even_when_none_can_be_chosen() {
    let (_desk, key, server) = serving();
    let mut book = rust_xlsxwriter::Workbook::new();
    for (name, findings) in [("March", 20), ("四月", 30)] {
        let sheet = book.add_worksheet().set_name(name).unwrap();
        for (row, line) in (0..).zip(history(findings).lines()) {
            sheet.write_row(row, 0, line.split(',')).unwrap();
        }
    }
    let upload = server.upload(&key, "months.xlsx", book.save_to_buffer().unwrap());
    let refusal = server.preview(422, &key, "replay", json!({"upload_id": upload}));
    assert_eq!(refusal["inspection"]["sheets"], json!(["March", "四月"]));
    assert_eq!(
        refusal["inspection"]["unsettled"][0]["mends"][0]["option"],
        "sheet"
    );
    assert!(!refusal.to_string().contains("upload-"), "{refusal}");

    let chosen = json!({"upload_id": upload, "sheet": "四月"});
    server.expect(200, &key, "PUT /api/v1/profiles/april", chosen);
    let inspection =
        server.preview(200, &key, "replay", json!({"upload_id": upload}))["inspection"].take();
    assert_eq!(inspection["sheet"], "四月");
    assert_eq!(inspection["findings"], 30);
}

#[test]
fn a_connectors_withheld_columns_have_no_samples() {
    let (_desk, key, server) = serving();
    let body = json!({"connector_id": "file", "hide": ["src"]});
    let columns = server.preview(200, &key, "replay", body)["inspection"]["columns"].take();
    assert_eq!(item(&columns, "column", "src")["samples"], json!([]));
    assert_eq!(
        item(&columns, "column", "rule_id")["samples"],
        json!(["R0", "R1", "R2"])
    );
}

#[test]
fn a_file_that_is_no_history_is_refused_without_a_flag_or_a_command() {
    let (_desk, key, server) = serving();
    let empty = server.expect(422, &key, "POST /api/v1/uploads", Value::Null);
    assert_eq!(empty["error"]["message"], "the file is empty");
    let usual = history(40);
    let open = "finding_id,closed_at,disposition\nA,,\n";
    for (file, more, words) in [
        (&b"\n\n"[..], json!({}), "it is empty"),
        (
            b"Dear team,\nhello,\n",
            json!({}),
            "no column for closed_at; name it with `map`.",
        ),
        (
            b"\x89PNG\r\n\xff\xfe",
            json!({}),
            "name its encoding with `encoding`",
        ),
        (
            open.as_bytes(),
            json!({}),
            "name it with `map`, or name none",
        ),
        (
            usual.as_bytes(),
            json!({"hide": ["nothing"]}),
            "names no field",
        ),
        (
            usual.as_bytes(),
            json!({"only_wrong": "nothing"}),
            "there is no run",
        ),
    ] {
        let mut body = json!({"upload_id": server.upload(&key, "a.csv", file.to_vec())});
        merge(&mut body, &more);
        let refusal = server.preview(422, &key, "replay", body).to_string();
        assert!(refusal.contains(words), "{refusal}");
        for syntax in ["--", "probative ", "=COLUMN"] {
            assert!(!refusal.contains(syntax), "{refusal}");
        }
    }
}

#[test]
fn a_saved_profile_reads_a_later_upload_as_the_request_would_and_only_for_its_tenant() {
    let (desk, key, server) = serving();
    let stranger = desk.key("other", &SCOPES);
    let first = server.upload(&key, "march.csv", odd_history(40));
    let saved = server.expect(200, &key, "PUT /api/v1/profiles/ours", odd_reading(&first));
    assert_eq!(
        server.get(&key, "/api/v1/profiles")["items"],
        json!([saved])
    );
    let offered = server.get(&key, &format!("{REPLAY}/capabilities"));
    assert_eq!(
        offered["profiles"][0],
        json!({"id": "ours", "origin": "saved"})
    );

    let later = server.upload(&key, "april.csv", odd_history(60));
    let mut by_hand = odd_reading(&later);
    by_hand["profile"] = "none".into();
    let by_hand = server.preview(200, &key, "replay", by_hand);
    for body in [
        json!({"upload_id": later}),
        json!({"upload_id": later, "profile": "ours"}),
    ] {
        let preview = server.preview(200, &key, "replay", body);
        assert_eq!(preview["inspection"]["source"]["profile"], "ours");
        assert_eq!(
            preview["inspection"]["columns"],
            by_hand["inspection"]["columns"]
        );
        assert_eq!(preview["first_question"], by_hand["first_question"]);
    }
    let run = server.complete(&key, "replay", json!({"upload_id": later}));
    let decisions = server.get(&key, &format!("{REPLAY}/{}/decisions", id_of(&run)));
    assert_eq!(decisions["items"][0]["evidence"], by_hand["first_question"]);
    let shown = server.preview(
        200,
        &key,
        "replay",
        json!({"upload_id": later, "show": ["#"]}),
    );
    assert_eq!(
        shown["first_question"]["finding"]["fields"],
        json!({"#": "x", "%": "y"})
    );

    let theirs = server.upload(&stranger, "april.csv", odd_history(60));
    server.preview(422, &stranger, "replay", json!({"upload_id": theirs}));
    server.expect(404, &stranger, "DELETE /api/v1/profiles/ours", Value::Null);
    server.expect(200, &key, "DELETE /api/v1/profiles/ours", Value::Null);
    server.preview(422, &key, "replay", json!({"upload_id": later}));
}

#[test]
fn a_profile_keeps_its_encoding_and_the_newer_of_two_is_used() {
    let (_desk, key, server) = serving();
    let text = history(40).replacen("src", "Grüße", 1);
    let latin: Vec<u8> = text
        .chars()
        .map(|letter| u8::try_from(letter).unwrap())
        .collect();
    let upload = server.upload(&key, "latin.csv", latin);
    let mut body = json!({"upload_id": upload, "encoding": "windows-1252"});
    server.expect(200, &key, "PUT /api/v1/profiles/older", body.clone());
    body["hide"] = json!(["Grüße"]);
    server.expect(200, &key, "PUT /api/v1/profiles/newer", body);
    let preview = server.preview(200, &key, "replay", json!({"upload_id": upload}));
    assert_eq!(preview["inspection"]["source"]["profile"], "newer");
    assert_eq!(preview["first_question"]["finding"]["fields"], json!({}));
}

#[test]
fn a_profile_is_not_saved_under_a_shipped_name_or_for_a_reading_that_fails() {
    let (_desk, key, server) = serving();
    let upload = server.upload(&key, "odd.csv", odd_history(40));
    for (name, body) in [
        ("jira", odd_reading(&upload)),
        ("none", odd_reading(&upload)),
        ("a%20b", odd_reading(&upload)),
        ("ours", json!({"upload_id": upload})),
        ("ours", odd_reading(&json!("gone"))),
    ] {
        server.expect(422, &key, &format!("PUT /api/v1/profiles/{name}"), body);
    }
    assert_eq!(server.get(&key, "/api/v1/profiles")["items"], json!([]));
}

#[test]
fn a_profile_of_the_first_version_still_reads_uploads_and_no_connector_unasked() {
    let (desk, key, server) = serving();
    let fixture = std::fs::read(project("tests/fixtures/stored/saved-profile-v1.json")).unwrap();
    desk.sql(async |store| {
        let insert = sqlx::query(
            "INSERT INTO registrations VALUES ('default', 'saved-profile-v1', 'old', $1)",
        );
        insert.bind(fixture).execute(store).await.unwrap();
    });
    let upload = server.upload(&key, "a.csv", history(40));
    let finding = server.preview(200, &key, "replay", json!({"upload_id": upload}))["first_question"]["finding"].take();
    assert_eq!(finding["entities"], json!({"user": ["host-28"]}));
    assert_eq!(finding["fields"], json!({}));
    let connected = server.preview(200, &key, "replay", json!({"connector_id": "file"}));
    assert_eq!(connected["inspection"]["source"]["profile"], Value::Null);
}
