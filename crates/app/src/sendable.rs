//! Fails to compile unless these use cases can be spawned on any thread, as a server spawns its work.

use probative_core::VerdictMap;
use probative_core::stats::Bootstrap;
use probative_history::{Input, ReadOptions, ViewRules};

use crate::App;
use crate::bundle::BundleRequest;
use crate::live::LiveRequest;
use crate::score::ScoreRequest;
use crate::spending::Spending;

fn require_send(_: impl Future + Send) {}

#[expect(dead_code, reason = "it is only compiled")]
fn futures_are_send(app: &App, live: LiveRequest, bundle: BundleRequest, score: ScoreRequest) {
    let read = ReadOptions::default();
    let verdicts = VerdictMap::default();
    require_send(app.triage(live, Spending::default(), |_| Ok(())));
    require_send(app.deliver_outbox());
    require_send(app.bundle(bundle));
    require_send(app.score(score, &[]));
    require_send(app.compare(["", ""], &read, &verdicts, Bootstrap::default()));
    require_send(app.import_context(&Input::Stdin, &read));
    require_send(app.recorded_tools("", ViewRules::default()));
}
