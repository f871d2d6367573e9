//! HTML and PDF, as far as they can be checked without a browser or a reader.

use crate::support::*;

#[test]
fn the_page_is_the_same_twice_loads_nothing_and_keeps_markup_as_text() {
    let desk = Desk::new();
    desk.write(
        "history.csv",
        history(200).replace("R1", "</script><img src=x><!--"),
    );
    let page = desk.ok("replay history.csv --format html --exclude-latency");
    assert_eq!(
        page,
        desk.ok("replay history.csv --format html --exclude-latency")
    );
    assert!(
        !page.contains("<img")
            && !page.contains("<!--")
            && !page.contains("http://")
            && !page.contains("https://")
    );
    assert_eq!(page.matches("</script>").count(), 2);
    assert_eq!(page.matches("<figure>").count(), 4);
}

#[test]
fn a_withheld_figure_shows_its_reason_in_the_chart_too() {
    let page = Desk::with_history(40).ok("replay history.csv --format html");
    assert!(
        page.contains("withheld: 6 malicious, and it needs 30</text>")
            && page.contains("withheld: 6 malicious, and it needs 30</td>")
    );
}

#[test]
fn a_long_table_of_decisions_says_what_it_left_out_and_keeps_the_misses() {
    let desk = Desk::new();
    let rows: String = (0..5200)
        .map(|n| format!("F{n},{},fp\n", if n == 5199 { "tp" } else { "fp" }))
        .collect();
    desk.write("many.csv", format!("id,label,verdict\n{rows}"));
    let page = desk.ok("score many.csv --format html --resamples 10");
    assert!(
        page.contains("holds 5,000 of the 5,200")
            && page.contains("\"F5199\"")
            && !page.contains("\"F5198\"")
    );
}

#[test]
fn a_pdf_needs_a_file_and_reports_what_its_font_cannot_show() {
    let desk = Desk::new();
    desk.write("history.csv", history(40).replace("R1", "规则"));
    desk.fails("replay history.csv --format pdf", 2, &["--output"]);
    desk.fails(
        "replay history.csv --output r.pdf --font history.csv",
        2,
        &["not a TrueType"],
    );
    desk.fails(
        "replay history.csv --output r.pdf",
        0,
        &["cannot show 2 characters", "U+89C4", "--font"],
    );
    desk.fails(
        "runs export latest --output again.pdf",
        0,
        &["cannot show 2 characters"],
    );
    let first = std::fs::read(desk.path("r.pdf")).unwrap();
    let again = std::fs::read(desk.path("again.pdf")).unwrap();
    assert!(first.starts_with(b"%PDF") && first == again);
}

#[test]
fn a_run_that_fails_leaves_the_earlier_report_and_no_other_file() {
    let desk = Desk::with_history(40);
    let agent = Mock::new(|_| Reply::text(400, ""));
    desk.write("report.html", "the earlier report");
    desk.fails(
        &format!(
            "replay history.csv --agent {} --output report.html",
            agent.url
        ),
        3,
        &[],
    );
    assert_eq!(desk.read("report.html").as_str(), "the earlier report");
    let files = desk.path("").read_dir().unwrap();
    let mut names: Vec<String> = files
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .filter(|name| !name.starts_with("store.db"))
        .collect();
    names.sort();
    assert_eq!(names, ["history.csv", "report.html"]);
}
