//! Gateway to backend. An empty result, or a name that resolves to nothing, proves nothing.

use probative_telemetry::Missing;

use super::Bench;
use crate::Reading;
use crate::graph::names;
use crate::signal::{Mechanism, Signal};

impl Bench<'_> {
    pub(super) async fn gateway(
        &self,
        gateway: &str,
        backend: Option<&str>,
        reading: &mut Reading,
    ) -> Result<(), Missing> {
        let named = backend.ok_or("the backend's name".to_owned())?;
        let backend = self.graph().await.resolve(named).ok_or(format!(
            "a service to which the name {named} resolves; that is no sign that it is down"
        ))?;
        let (read, findings) = &*self.logs(gateway).await?;
        let lines = read
            .rows
            .iter()
            .filter(|line| line.time >= self.window.start && names(&line.message, backend))
            .count();
        let about_backend = findings
            .signals
            .iter()
            .filter(|(signal, line)| signal.mechanism == Mechanism::Errors && names(line, backend));
        let signals: Vec<Signal> = about_backend
            .map(|(signal, _)| Signal {
                object: backend.to_owned(),
                mechanism: Mechanism::Implicated,
                ..signal.clone()
            })
            .collect();
        if lines == 0 {
            return Err(format!(
                "lines of {gateway} about {backend}; an empty result is no sign that it is down, or that it is well"
            )
            .into());
        }
        reading.is_unfinished |= read.is_cut;
        reading.report(&signals);
        reading.say(
            &read.source,
            format!(
                "{gateway} has {lines} lines about {backend}, and {} kinds of new error among them",
                signals.len()
            ),
        );
        Ok(())
    }
}
