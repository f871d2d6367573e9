//! Progress on standard error: a bar on a terminal, and an occasional line in a log.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use probative_core::text::{count, printable};
use probative_runner::Progress;

const BETWEEN_LOG_LINES: Duration = Duration::from_secs(10);
const BETWEEN_TICKS: Duration = Duration::from_millis(200);

pub struct Terminal {
    is_quiet: bool,
    stage: Mutex<Stage>,
}

/// The stage of work that is being shown.
struct Stage {
    bar: ProgressBar,
    /// The time of the stage's beginning, or of the last line that was logged about it.
    logged_at: Instant,
}

impl Stage {
    fn new(bar: ProgressBar) -> Self {
        Self {
            bar,
            logged_at: Instant::now(),
        }
    }

    fn log_line(&self) -> String {
        let mut line = format!("{}: {}", self.bar.message(), count(self.bar.position()));
        if let Some(total) = self.bar.length() {
            let time_left = HumanDuration(self.bar.eta());
            line += &format!(" of {}, {time_left} left", count(total));
        }
        line
    }
}

/// Writes a line to standard error, with anything that a terminal would act on made harmless.
pub fn say(message: &str) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

fn bar_style(has_total: bool) -> ProgressStyle {
    let template = if has_total {
        "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left"
    } else {
        "{spinner} {msg} ({elapsed})"
    };
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

impl Terminal {
    pub fn new(is_quiet: bool) -> Self {
        Self {
            is_quiet,
            stage: Mutex::new(Stage::new(ProgressBar::hidden())),
        }
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn say_above_bar(&self, message: &str) {
        self.stage().bar.suspend(|| say(message));
    }
}

impl Progress for Terminal {
    fn note(&self, message: &str) {
        if !self.is_quiet {
            self.say_above_bar(message);
        }
    }

    fn warn(&self, message: &str) {
        self.say_above_bar(&format!("warning: {message}"));
    }

    fn begin(&self, stage: &str, done: u64, total: Option<u64>) {
        self.end();
        let is_drawn = !self.is_quiet && std::io::stderr().is_terminal();
        let target = if is_drawn {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let bar = ProgressBar::with_draw_target(total, target)
            .with_style(bar_style(total.is_some()))
            .with_message(stage.to_owned())
            .with_position(done);
        bar.reset_eta();
        if is_drawn {
            bar.enable_steady_tick(BETWEEN_TICKS);
        }
        *self.stage() = Stage::new(bar);
    }

    fn advance(&self, steps: u64) {
        let mut stage = self.stage();
        stage.bar.inc(steps);
        let is_logged = !self.is_quiet && stage.bar.is_hidden();
        if is_logged && stage.logged_at.elapsed() >= BETWEEN_LOG_LINES {
            stage.logged_at = Instant::now();
            say(&stage.log_line());
        }
    }

    fn end(&self) {
        self.stage().bar.finish_and_clear();
    }
}
