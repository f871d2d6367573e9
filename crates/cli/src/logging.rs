//! Writes `tracing` events to standard error.

use std::fmt;
use std::io::Write;

use jiff::Timestamp;
use probative_core::text::inert_json;
use serde_json::{Map, Value, json};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::progress::say;

/// The start of the name of each of our crates. A library's events are left out, since they may hold a query or a key.
const OUR_CRATES: &str = "probative";

#[derive(Clone, Copy)]
pub enum LogFormat {
    /// A server's log. Each line has `at`, `level` and `event`, and then the event's other fields.
    JsonLines { is_quiet: bool },
    /// Warnings and errors alone, for a person to read.
    Warnings,
}

impl LogFormat {
    /// Makes this the format of the whole process.
    pub fn install(self) {
        let subscriber = tracing_subscriber::registry()
            .with(self.filter())
            .with(self);
        // This fails only if a subscriber is there already, and `main` installs just one.
        let _ = tracing::subscriber::set_global_default(subscriber);
    }

    fn filter(self) -> Targets {
        let lowest = match self {
            Self::JsonLines { is_quiet: false } => Level::INFO,
            Self::JsonLines { is_quiet: true } | Self::Warnings => Level::WARN,
        };
        Targets::new().with_target(OUR_CRATES, lowest)
    }
}

impl<S: Subscriber> Layer<S> for LogFormat {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        match self {
            Self::JsonLines { .. } => {
                let line = json_line(event, Timestamp::now());
                // With standard error closed there is nobody to tell.
                let _ = std::io::stderr().write_all(line.as_bytes());
            }
            Self::Warnings => {
                let fields = EventFields::of(event);
                if let Some(Value::String(message)) = fields.0.get("message") {
                    say(&format!("{}: {message}", level_name(event)));
                }
            }
        }
    }
}

fn level_name(event: &Event<'_>) -> &'static str {
    match *event.metadata().level() {
        Level::ERROR => "error",
        Level::WARN => "warning",
        _ => "info",
    }
}

/// An event is named by its field `event`. One that has no such field is named for its level.
fn json_line(event: &Event<'_>, at: Timestamp) -> String {
    let level = level_name(event);
    let mut line = json!({"at": at, "level": level, "event": level});
    for (name, value) in EventFields::of(event).0 {
        line[name] = value;
    }
    inert_json(format!("{line}\n"))
}

/// An event's fields, in the order in which it gives them.
struct EventFields(Map<String, Value>);

impl EventFields {
    fn of(event: &Event<'_>) -> Self {
        let mut fields = Self(Map::new());
        // `tracing` does not visit a field that is `None`, so each field starts as null.
        for field in event.fields() {
            fields.set(&field, Value::Null);
        }
        event.record(&mut fields);
        fields
    }

    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for EventFields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;

    struct Capture(Arc<Mutex<String>>);

    impl<S: Subscriber> Layer<S> for Capture {
        fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
            let line = json_line(event, Timestamp::UNIX_EPOCH);
            self.0.lock().unwrap().push_str(&line);
        }
    }

    fn server_log(is_quiet: bool) -> Vec<String> {
        let log = Arc::new(Mutex::new(String::new()));
        let subscriber = tracing_subscriber::registry()
            .with(LogFormat::JsonLines { is_quiet }.filter())
            .with(Capture(log.clone()));
        tracing::subscriber::with_default(subscriber, || {
            tracing::info!(event = "request", tenant = None::<&str>, status = 200_u16);
            tracing::warn!("a \"name\"\n{}", '\u{9b}');
            tracing::error!(target: "sqlx::query", "SELECT 1");
        });
        let log = log.lock().unwrap();
        log.lines().map(str::to_owned).collect()
    }

    #[test]
    fn the_server_logs_our_own_events_as_inert_json_and_only_warnings_when_quiet() {
        let request = concat!(
            r#"{"at":"1970-01-01T00:00:00Z","level":"info","event":"request","#,
            r#""tenant":null,"status":200}"#
        );
        let warning = concat!(
            r#"{"at":"1970-01-01T00:00:00Z","level":"warning","event":"warning","#,
            r#""message":"a \"name\"\n\u009b"}"#
        );
        assert_eq!(server_log(false), [request, warning]);
        assert_eq!(server_log(true), [warning]);
    }
}
