//! Limits on the calls and the money that one command may spend.

use probative_core::{message, option};
use tokio::sync::watch;

use crate::halt::Halt;

/// The most that a run may spend.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Budget {
    /// The most calls, with each retry counted as one.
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

/// What a call cost.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Charge {
    /// The call failed, or asked for something that is free.
    Nothing,
    Priced(f64),
    /// The reply does not tell what the call cost.
    Unpriced,
    /// The call was given up before its reply came, and may be billed all the same.
    Abandoned,
}

impl Charge {
    pub fn of_reply(cost: Option<f64>) -> Self {
        cost.map_or(Self::Unpriced, Self::Priced)
    }
}

/// Permission to make one call. Dropping it ends the call, and books its charge.
pub(crate) struct Permit<'a> {
    ledger: &'a Ledger,
    pub charge: Charge,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            spent: watch::Sender::default(),
        }
    }

    /// Whether a call may start now, as opposed to after one in flight has ended. A call's cost is
    /// known only afterwards, so each call in flight is taken to cost as much as the dearest so far.
    fn admits(&self, spent: &Spent) -> Result<bool, Halt> {
        if let Some(max) = self.budget.max_calls.filter(|max| spent.calls >= *max) {
            return Err(Halt::Budget(message![
                option("max_calls"),
                format!(" {max} was reached")
            ]));
        }
        let Some(max) = self.budget.max_cost else {
            return Ok(true);
        };
        let Some(dearest) = spent.dearest_call else {
            if spent.saw_unpriced_reply {
                return Err(Halt::Budget(message![
                    option("max_cost"),
                    " cannot be kept, because the reply has neither a cost nor tokens ",
                    "with a price (see ",
                    option("price"),
                    "). ",
                    option("max_calls"),
                    " needs neither",
                ]));
            }
            return Ok(spent.in_flight == 0);
        };
        let at_worst = spent.money + dearest * (spent.in_flight + 1) as f64;
        if at_worst <= max * (1.0 + 1e-9) {
            return Ok(true);
        }
        if spent.in_flight > 0 {
            return Ok(false);
        }
        Err(Halt::Budget(message![
            "another call could pass ",
            option("max_cost"),
            format!(" {max} ({:.4} was spent)", spent.money),
        ]))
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
                return Ok(Permit {
                    ledger: self,
                    charge: Charge::Abandoned,
                });
            }
            // The sender is `self`, so it cannot be gone.
            let _ = changes.changed().await;
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.ledger.spent.send_modify(|spent| {
            spent.in_flight -= 1;
            let dearest = spent.dearest_call.unwrap_or(0.0);
            match self.charge {
                Charge::Nothing => {}
                Charge::Priced(cost) => {
                    spent.money += cost;
                    spent.dearest_call = Some(dearest.max(cost));
                }
                Charge::Unpriced => {
                    spent.money += dearest;
                    spent.saw_unpriced_reply = true;
                }
                Charge::Abandoned => spent.money += dearest,
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use probative_core::Error;

    use super::*;

    #[test]
    fn a_spent_budget_names_its_option_as_an_error() {
        let ledger = Ledger::new(Budget {
            max_calls: Some(0),
            max_cost: None,
        });
        let error = Error::from(ledger.admits(&Spent::default()).unwrap_err());
        assert_eq!(error.option(), Some("max_calls"));
        assert_eq!(error.to_string(), "--max-calls 0 was reached");
    }
}
