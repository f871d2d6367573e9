//! Progress on standard error: a bar on a terminal, and an occasional line in a log.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use probative_core::text::{count, printable};
use probative_runner::Progress;

const BETWEEN_LOG_LINES: Duration = Duration::from_secs(10);

pub struct Terminal {
    is_quiet: bool,
    /// With the time of the last line that was logged.
    bar: Mutex<(ProgressBar, Instant)>,
}

pub fn say(message: &str) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

impl Terminal {
    pub fn new(is_quiet: bool) -> Self {
        Self {
            is_quiet,
            bar: Mutex::new((ProgressBar::hidden(), Instant::now())),
        }
    }

    fn state(&self) -> MutexGuard<'_, (ProgressBar, Instant)> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Terminal {
    fn note(&self, message: &str) {
        if !self.is_quiet {
            self.state().0.suspend(|| say(message));
        }
    }

    fn warn(&self, message: &str) {
        self.state()
            .0
            .suspend(|| say(&format!("warning: {message}")));
    }

    fn begin(&self, stage: &str, done: u64, total: Option<u64>) {
        self.end();
        let is_drawn = !self.is_quiet && std::io::stderr().is_terminal();
        let template = match total {
            Some(_) => "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left",
            None => "{spinner} {msg} ({elapsed})",
        };
        let target = if is_drawn {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(total, target)
            .with_style(style)
            .with_message(stage.to_owned())
            .with_position(done);
        bar.reset_eta();
        if is_drawn {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        *self.state() = (bar, Instant::now());
    }

    fn advance(&self, steps: u64) {
        let (bar, logged_at) = &mut *self.state();
        bar.inc(steps);
        if !self.is_quiet && bar.is_hidden() && logged_at.elapsed() >= BETWEEN_LOG_LINES {
            *logged_at = Instant::now();
            let rest = bar.length().map_or(String::new(), |total| {
                format!(" of {}, {} left", count(total), HumanDuration(bar.eta()))
            });
            say(&format!(
                "{}: {}{rest}",
                bar.message(),
                count(bar.position())
            ));
        }
    }

    fn end(&self) {
        self.state().0.finish_and_clear();
    }
}
