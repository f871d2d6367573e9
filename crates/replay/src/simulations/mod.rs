//! Seeded simulations that hold the figures to what they promise.

mod coverage;
mod promises;
