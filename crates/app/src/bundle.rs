//! Making a run's bundle.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_agent::Egress;
use probative_bundle::{Bundle, Kind, Payload, Redactor, SigningKey};
use probative_core::{Error, Result};

use crate::{App, Finished, Job};

pub struct BundleRequest {
    pub run: String,
    pub key: SigningKey,
    pub export_items: bool,
    /// The user knows that the bundle will say that alert text went to a hosted provider.
    pub hosted: bool,
}

impl App {
    /// The bundle, and what each of its tokens stands for.
    pub async fn bundle(
        &self,
        request: BundleRequest,
    ) -> Result<(Bundle, BTreeMap<String, String>)> {
        let Finished { run, document } = self
            .finished(self.store.find_run(&request.run).await?)
            .await?;
        let mut redactor = Redactor::default();
        self.progress.begin("redacting", 0, None);
        let (store, with_items) = (&self.store, request.export_items);
        let (contents, egress) = match Job::of(&run)? {
            Job::Replay => {
                probative_replay::bundle_contents(
                    store,
                    &run,
                    document.data,
                    with_items,
                    &mut redactor,
                )
                .await?
            }
            Job::Verify => {
                return Err(Error::input(
                    "a bundle holds scores, and a run of `verify` has none; export its report instead",
                ));
            }
            Job::Attack => {
                probative_attack::bundle_contents(
                    store,
                    &run.id,
                    document.data,
                    with_items,
                    &mut redactor,
                )
                .await?
            }
        };
        if egress == Egress::Hosted && !request.hosted {
            return Err(Error::input(
                "this run sent its alerts or cases to a hosted model provider, and the bundle will say so; confirm that with --hosted",
            ));
        }
        self.config
            .connectors
            .keys()
            .for_each(|name| redactor.learn(Kind::Connector, [name.as_str()]));
        let (payload, tokens) = Payload::new(
            contents,
            redactor,
            &run.id,
            format!("{:.0}", Timestamp::now()),
        )?;
        Ok((Bundle::sign(&payload, &request.key)?, tokens))
    }
}
