//! Limits on the calls and the money that one command may spend.

use tokio::sync::watch;

use crate::Halt;

#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Budget {
    /// Retries count too.
    pub max_calls: Option<u64>,
    pub max_cost: Option<f64>,
}

#[derive(Debug, Default)]
struct Spent {
    calls: u64,
    in_flight: u64,
    money: f64,
    dearest_call: Option<f64>,
    saw_unpriced_reply: bool,
}

pub(crate) struct Ledger {
    pub budget: Budget,
    spent: watch::Sender<Spent>,
}

/// Leave to make one call. Dropping it ends the call.
pub(crate) struct Permit<'a>(&'a Ledger);

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self { budget, spent: watch::Sender::default() }
    }

    /// A call's cost is known only afterwards, so each call in flight is taken to cost as much as the dearest so far.
    fn admits(&self, spent: &Spent) -> Result<bool, Halt> {
        if let Some(max) = self.budget.max_calls.filter(|max| spent.calls >= *max) {
            return Err(Halt::Budget(format!("--max-calls {max} was reached")));
        }
        let Some(max) = self.budget.max_cost else { return Ok(true) };
        match spent.dearest_call {
            None if spent.saw_unpriced_reply => Err(Halt::Budget(
                "--max-cost cannot be kept, because the agent's reply has neither a cost nor tokens with a price"
                    .into(),
            )),
            None => Ok(spent.in_flight == 0),
            Some(dearest) if spent.money + dearest * (spent.in_flight + 1) as f64 <= max * (1.0 + 1e-9) => Ok(true),
            Some(_) if spent.in_flight > 0 => Ok(false),
            Some(_) => {
                Err(Halt::Budget(format!("another call could pass --max-cost {max} ({:.4} was spent)", spent.money)))
            }
        }
    }

    pub async fn permit(&self) -> Result<Permit<'_>, Halt> {
        let mut changes = self.spent.subscribe();
        loop {
            let mut admitted = Ok(false);
            self.spent.send_if_modified(|spent| {
                admitted = self.admits(spent);
                if matches!(admitted, Ok(true)) {
                    spent.calls += 1;
                    spent.in_flight += 1;
                }
                false
            });
            if admitted? {
                return Ok(Permit(self));
            }
            // The sender is `self`, so it cannot be gone.
            let _ = changes.changed().await;
        }
    }
}

impl Permit<'_> {
    /// Records what a reply cost, if that is known.
    pub fn settle(self, cost: Option<f64>) {
        self.0.spent.send_modify(|spent| {
            spent.money += cost.or(spent.dearest_call).unwrap_or(0.0);
            spent.dearest_call = cost.into_iter().chain(spent.dearest_call).reduce(f64::max);
            spent.saw_unpriced_reply |= cost.is_none();
        });
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.spent.send_modify(|spent| spent.in_flight -= 1);
    }
}
