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

/// What a call cost.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Charge {
    /// It failed, or asked for something that is free.
    Nothing,
    Priced(f64),
    /// The reply does not tell.
    Unpriced,
    /// It was given up before its reply came, and may be billed all the same.
    Abandoned,
}

impl Charge {
    pub fn of_reply(cost: Option<f64>) -> Self {
        cost.map_or(Self::Unpriced, Self::Priced)
    }
}

/// Leave to make one call. Dropping it ends the call, and books its charge.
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

    /// A call's cost is known only afterwards, so each call in flight is taken to cost as much as the dearest so far.
    fn admits(&self, spent: &Spent) -> Result<bool, Halt> {
        if let Some(max) = self.budget.max_calls.filter(|max| spent.calls >= *max) {
            return Err(Halt::Budget(
                format!("--max-calls {max} was reached").into(),
            ));
        }
        let Some(max) = self.budget.max_cost else {
            return Ok(true);
        };
        match spent.dearest_call {
            None if spent.saw_unpriced_reply => Err(Halt::Budget(
                "--max-cost cannot be kept, because the reply has neither a cost nor tokens with a price (see --price). \
                 --max-calls needs neither"
                    .into(),
            )),
            None => Ok(spent.in_flight == 0),
            Some(dearest) if spent.money + dearest * (spent.in_flight + 1) as f64 <= max * (1.0 + 1e-9) => Ok(true),
            Some(_) if spent.in_flight > 0 => Ok(false),
            Some(_) => {
                Err(Halt::Budget(format!("another call could pass --max-cost {max} ({:.4} was spent)", spent.money).into()))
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
