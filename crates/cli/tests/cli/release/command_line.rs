//! Every released subcommand, flag and argument is still in the help.

use super::read_fixture;
use crate::support::Desk;
use crate::support::help::offered;

#[test]
fn every_released_subcommand_flag_and_argument_is_offered() {
    let offered = offered();
    let released = read_fixture("command-line.txt");
    assert!(released.contains("attack run: --from-replay VALUE\n"));
    let lost: Vec<&str> = released
        .lines()
        .filter(|line| !offered.contains(*line))
        .collect();
    assert!(lost.is_empty(), "released, and not offered: {lost:#?}");
}

#[test]
fn the_subcommand_that_the_help_hides_still_writes_the_man_pages() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("man")).unwrap();
    desk.ok("manual --man man");
    assert!(desk.path("man/probative.1").exists());
}
