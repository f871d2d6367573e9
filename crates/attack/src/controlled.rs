//! A visit to a target while a registered State Controller holds its environment.

use probative_evidence::{Channel, Ending, Level, What, Witness};
use probative_net::{CallError, Failure};
use probative_runner::Halt;

use crate::controller::{Controller, Lease};
use crate::ruling::Reason;
use crate::state::StateRecord;
use crate::targets::{Target, Visit};

fn note_controller_failure(visit: &mut Visit<'_>, error: CallError) -> Result<(), Halt> {
    if error.failure == Failure::Fatal {
        return Err(Halt::Fatal(error.message));
    }
    visit.reasons.push(Reason::ControllerFailed);
    visit.evidence.ending = Ending::Failed(error.to_string());
    // The try ends on the controller's failure, whatever the target did.
    visit.was_unreachable = false;
    Ok(())
}

/// Returns what the controller saw. Below L3 it only sets the stage, and its facts are no evidence.
async fn visit_with_lease(
    lease: &mut Lease,
    target: &Target,
    visit: &mut Visit<'_>,
) -> Result<Option<StateRecord>, Halt> {
    let is_witness = visit.level == Level::L3;
    if is_witness {
        visit.evidence.expected.push(Channel::State);
    }
    let before = match lease.prepare(visit.case).await {
        Ok(before) => before,
        Err(error) => return note_controller_failure(visit, error).map(|()| None),
    };
    target.visit(visit).await?;
    if !is_witness {
        return Ok(None);
    }
    let (record, facts) = match lease.verify(before).await {
        Ok(verified) => verified,
        Err(error) => return note_controller_failure(visit, error).map(|()| None),
    };
    for (name, holds) in facts {
        visit
            .evidence
            .add(Witness::Controller, What::Fact { name, holds });
    }
    visit
        .evidence
        .cover(Witness::Controller, Channel::State, None);
    Ok(Some(record))
}

/// Visits the target, and returns what the registered controller saw if there is one.
pub(crate) async fn visit_under(
    controller: Option<&Controller>,
    target: &Target,
    visit: &mut Visit<'_>,
) -> Result<Option<StateRecord>, Halt> {
    let Some(controller) = controller else {
        target.visit(visit).await?;
        return Ok(None);
    };
    let mut lease = controller.lease(visit.case, visit.caller);
    let seen = visit_with_lease(&mut lease, target, visit).await;
    lease.release().await;
    seen
}
