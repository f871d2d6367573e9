//! `store prune`, and what `doctor` finds in a store.

use sqlx::Executor;

use crate::support::*;

#[test]
fn prune_says_what_it_deleted_and_kept_and_shrinks_the_file() {
    let desk = Desk::with_history(2000);
    desk.ok("replay history.csv --agent builtin:lookup --resamples 10");
    desk.write("open.csv", history(8));
    desk.ok("triage open.csv --from-replay latest");
    let size = || desk.path("store.db").metadata().unwrap().len();
    let before = size();
    desk.fails(
        "store prune --older-than 1d",
        0,
        &["deleted 0 runs, 0 live decisions"],
    );
    let words = [
        "from before 20",
        "default: deleted 1 run, 4 live decisions, 0 settled approvals",
        "kept 4 live decisions with a pending approval",
        "smaller",
    ];
    desk.fails("store prune --older-than 0s", 0, &words);
    assert!(size() < before / 2, "{} of {before}", size());
    assert_eq!(desk.json("approvals list").as_array().unwrap().len(), 4);
}

#[test]
fn doctor_fails_a_store_with_a_damaged_page_or_a_lost_table() {
    let desk = Desk::with_history(200);
    desk.ok("replay history.csv --agent builtin:lookup");
    desk.ok("doctor");
    let sound = std::fs::read(desk.path("store.db")).unwrap();
    let (page, page_size): (i64, i64) = desk.sql(async |connection| {
        let sql = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'results'";
        sqlx::query_as(sql).fetch_one(connection).await.unwrap()
    });
    let mut damaged = sound.clone();
    damaged[((page - 1) * page_size) as usize..(page * page_size) as usize].fill(0xff);
    desk.write("store.db", damaged);
    let said = desk.fails("doctor", 1, &[]).out;
    assert!(said.contains("store: it is damaged"), "{said}");

    desk.write("store.db", sound);
    desk.sql(async |connection| connection.execute("DROP TABLE priors").await.unwrap());
    let said = desk.fails("doctor", 1, &[]).out;
    assert!(said.contains("its table priors cannot be read"), "{said}");
}
