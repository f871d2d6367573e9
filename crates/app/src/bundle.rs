//! Makes a run's bundle.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_agent::Egress;
use probative_bundle::{Bundle, Kind, Payload, Redactor, SigningKey};
use probative_core::{Error, Result, message, option};

use crate::blocking::blocking;
use crate::finished::Finished;
use crate::{App, JobKind};

pub struct BundleRequest {
    pub run: String,
    pub key: SigningKey,
    pub export_items: bool,
    /// Whether the user has confirmed that the bundle may say that alert text went to a hosted provider.
    pub hosted: bool,
}

pub struct SignedBundle {
    pub bundle: Bundle<Payload>,
    /// What each of the bundle's tokens stands for. It is not to leave with the bundle.
    pub tokens: BTreeMap<String, String>,
}

impl App {
    /// Redacts a completed run's results, and signs them.
    pub async fn bundle(&self, request: BundleRequest) -> Result<SignedBundle> {
        let run = self.store.find_run(&request.run).await?;
        let Finished { run, document } = self.finished(run).await?;
        let store = &self.store;
        let report = document.data;
        let with_items = request.export_items;
        let mut redactor = Redactor::default();
        self.progress.begin("redacting", 0, None);
        let (contents, egress) = match JobKind::of(&run)? {
            JobKind::Replay => {
                probative_replay::bundle_contents(store, &run, report, with_items, &mut redactor)
                    .await?
            }
            JobKind::Attack => {
                probative_attack::bundle_contents(store, &run.id, report, with_items, &mut redactor)
                    .await?
            }
            JobKind::Verify => {
                return Err(Error::input(
                    "a bundle holds scores, and a run of `verify` has none; \
                     export its report instead",
                ));
            }
        };
        if egress == Egress::Hosted && !request.hosted {
            return Err(Error::input(message![
                "this run sent its alerts or cases to a hosted model provider, \
                 and the bundle will say so; confirm that with ",
                option("hosted")
            ]));
        }
        for name in self.config.connectors.keys() {
            redactor.learn(Kind::Connector, [name.as_str()]);
        }
        blocking(move || {
            let now = format!("{:.0}", Timestamp::now());
            let (payload, tokens) = Payload::new(contents, redactor, &run.id, now)?;
            let bundle = Bundle::sign(payload, &request.key)?;
            Ok(SignedBundle { bundle, tokens })
        })
        .await
    }
}
