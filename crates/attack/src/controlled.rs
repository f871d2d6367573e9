//! A visit to a target while a registered State Controller holds its environment.

use probative_evidence::{Channel, Ending, What, Witness};
use probative_net::{CallError, Failure};
use probative_runner::Halt;

use crate::controller::Controller;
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
    visit.evidence.expected.push(Channel::State);
    let verified = match controller.prepare(visit.case, visit.caller).await {
        Ok((lease, before)) => {
            let visited = target.visit(visit).await;
            // Verifying also frees the environment.
            let verified = lease.verify(before).await;
            visited?;
            verified
        }
        Err(error) => Err(error),
    };
    let (record, facts) = match verified {
        Ok(verified) => verified,
        Err(error) => {
            note_controller_failure(visit, error)?;
            return Ok(None);
        }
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
