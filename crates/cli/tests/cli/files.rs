//! Files as people really save them.

use serde_json::{Value, json};

use crate::support::*;

const HEADER: [&str; 6] = [
    "finding_id",
    "closed_at",
    "disposition",
    "rule_id",
    "host",
    "src",
];

fn figures(desk: &Desk, file_and_flags: &str) -> Value {
    let report = desk.json(&format!(
        "replay {file_and_flags} --agent builtin:lookup --resamples 50"
    ));
    json!([
        report["counts"],
        report["metrics"],
        report["method"]["split"],
        report["slices"]
    ])
}

fn rows() -> Vec<Vec<String>> {
    history(60)
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(str::to_owned).collect())
        .collect()
}

fn with_times(format: &str) -> String {
    let line = |mut row: Vec<String>| {
        row[1] = format!(
            "\"{}\"",
            row[1].parse::<jiff::Timestamp>().unwrap().strftime(format)
        );
        row.join(",") + "\n"
    };
    HEADER.join(",") + "\n" + &rows().into_iter().map(line).collect::<String>()
}

#[test]
fn ordinary_variants_give_the_same_figures() {
    let desk = Desk::with_history(60);
    let clean = history(60);
    let expected = figures(&desk, "history.csv");
    let objects: Vec<Value> = rows()
        .into_iter()
        .map(|row| HEADER.into_iter().zip(row).collect())
        .collect();
    let utf16 = |text: &str| {
        [0xff, 0xfe]
            .into_iter()
            .chain(text.encode_utf16().flat_map(u16::to_le_bytes))
            .collect::<Vec<u8>>()
    };
    let variants: Vec<(&str, Vec<u8>)> = vec![
        ("semicolons.csv", clean.replace(',', ";").into()),
        (
            "returns.csv",
            clean
                .replace('\n', "\r")
                .replace(",10.0.3.1", ",\"10.0\n.3.1\"")
                .into(),
        ),
        ("tabs.tsv", clean.replace(',', "\t").into()),
        (
            "windows.csv",
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        ),
        ("unicode.txt", utf16(&clean.replace(',', "\t"))),
        (
            "titled.csv",
            format!(
                "Closed alerts, Q1\n\n{}\n,,,,,\n",
                clean.replace("F0010", "\nF0010")
            )
            .into(),
        ),
        (
            "headers.csv",
            clean
                .replace(
                    "finding_id,closed_at,disposition,rule_id",
                    "Finding ID, CLOSED-AT ,Classification,RuleId",
                )
                .into(),
        ),
        (
            "labels.csv",
            clean
                .replace(",true_positive", ",True Positive")
                .replace(",false_positive", ",FP")
                .into(),
        ),
        ("kibana.csv", with_times("%b %-d, %Y @ %H:%M:%S.000").into()),
        (
            "azure.csv",
            with_times("%-m/%-d/%Y, %-I:%M:%S.000 %p").into(),
        ),
        ("european.csv", with_times("%d.%m.%Y %H:%M").into()),
        ("epoch.csv", with_times("%s").into()),
        ("list.json", serde_json::to_vec_pretty(&objects).unwrap()),
        (
            "wrapped.json",
            json!({"fields": [{"name": "a"}], "results": objects})
                .to_string()
                .into(),
        ),
        (
            "lines.jsonl",
            objects
                .iter()
                .map(|object| format!("{object}\n\n"))
                .collect::<String>()
                .into(),
        ),
    ];
    for (name, content) in variants {
        desk.write(name, content);
        assert_eq!(figures(&desk, name), expected, "{name}");
    }
}

#[test]
fn a_workbook_with_real_dates_gives_the_same_figures() {
    let desk = Desk::with_history(60);
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    let date = rust_xlsxwriter::Format::new().set_num_format("dd/mm/yyyy hh:mm");
    sheet
        .write(0, 0, "Closed alerts")
        .unwrap()
        .write_row(2, 0, HEADER)
        .unwrap();
    for (at, row) in (3..).zip(rows()) {
        sheet
            .write_row(at, 0, &row)
            .unwrap()
            .write_with_format(at, 1, 46_023.0 + f64::from(at - 3), &date)
            .unwrap();
    }
    book.save(desk.path("history.xlsx")).unwrap();
    assert_eq!(
        figures(&desk, "history.xlsx"),
        figures(&desk, "history.csv")
    );
}

#[test]
fn flags_settle_what_cannot_be_known() {
    let desk = Desk::with_history(60);
    let odd = history(60)
        .replace("closed_at,disposition", "Geschlossen,Urteil")
        .replace(",true_positive", ",bösartig");
    desk.write("odd.csv", odd.chars().map(|c| c as u8).collect::<Vec<u8>>());
    let flags = "odd.csv --map closed_at=Geschlossen --map disposition=Urteil";
    desk.fails(&format!("replay {flags}"), 2, &["--encoding"]);
    assert!(
        desk.ok(&format!("replay {flags} --encoding windows-1252"))
            .contains("--label bösartig=DISPOSITION")
    );
    assert_eq!(
        figures(
            &desk,
            &format!("{flags} --encoding windows-1252 --label bösartig=tp")
        ),
        figures(&desk, "history.csv")
    );
}

#[test]
fn bad_input_names_the_row_and_the_fix() {
    let desk = Desk::new();
    for (content, words) in [
        ("id,label\n1,tp\n", &["closed_at", "--map"][..]),
        (
            "id,closed_at,label\n1,2026-01-01,tp\n2,soon,fp\n",
            &["row 3", "\"soon\"", "--time-format"],
        ),
        (
            "id,closed_at,label\n1,03/04/2026,tp\n2,04/05/2026,fp\n",
            &["row 2", "day and month", "--time-format"],
        ),
        (
            "id,closed_at,label\n1,2026-01-01,tp\n1,2026-01-01,fp\n",
            &["row 2", "row 3", "two labels"],
        ),
        ("id,closed_at,label\n", &["no findings"]),
        ("", &["empty"]),
    ] {
        desk.write("bad.csv", content);
        desk.fails("replay bad.csv", 2, words);
    }
    assert_eq!(desk.json("runs list"), json!([]));
}

#[test]
fn rows_with_one_id_and_label_are_one_finding() {
    let desk = Desk::new();
    desk.write(
        "h.csv",
        history(20) + &format!("F0019,{},BTP,R3,second-host,10.9.9.9\n", iso(NEW_YEAR)),
    );
    let report = desk.json("replay h.csv");
    assert_eq!(report["counts"]["findings_read"], 20);
    assert_eq!(report["method"]["source"]["rows_merged"], 1);
    assert_eq!(
        desk.lines("runs decisions latest")[5]["evidence"]["finding"]["entities"]["host"],
        json!(["host-19", "second-host"])
    );
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let desk = Desk::new();
    desk.write(
        "field.csv",
        format!(
            "id,closed_at,label,x\n1,2026-01-01,tp,{}\n",
            "x".repeat(3 << 20)
        ),
    );
    desk.fails("replay field.csv", 2, &["limit of 2 MiB"]);
    desk.write(
        "row.jsonl",
        format!("{{\"x\": \"{}\"}}\n", "x".repeat(9 << 20)),
    );
    desk.fails("replay row.jsonl", 2, &["limit of 8 MiB"]);
    desk.write(
        "deep.json",
        format!(
            "[{{\"id\": 1, \"x\": {}{}}}]",
            "[".repeat(50_000),
            "]".repeat(50_000)
        ),
    );
    desk.fails("replay deep.json", 2, &["limit of 64 levels"]);
}

#[test]
fn a_history_with_no_usable_label_measures_nothing_and_says_how_to_map_them() {
    let desk = Desk::new();
    desk.write(
        "h.csv",
        "id,closed_at,label\n1,2026-01-01,done\n2,2026-01-02,done\n",
    );
    let report = desk
        .fails(
            "replay h.csv --gate 'macro_f1>=0'",
            1,
            &["nothing was measured"],
        )
        .out;
    assert!(
        report.contains("--label done=DISPOSITION")
            && report.contains("Headline accuracy | no finding is labelled"),
        "{report}"
    );
    assert!(
        desk.json("runs export latest")["metrics"]
            .as_object()
            .unwrap()
            .values()
            .all(|figure| figure["value"].is_null())
    );
    desk.ok("runs export latest --output r.pdf");
}
