//! Runs the built binary as a user would, against mocks on loopback.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod action;
mod agents;
mod attack;
mod bundles;
mod compare;
mod connectors;
mod evidence;
mod exports;
mod files;
mod first_steps;
mod formats;
mod guard;
mod improving;
mod large;
mod leases;
mod live;
mod models;
mod option_names;
mod outages;
mod release;
mod renderings;
mod replay;
mod reports;
mod runner;
mod runs;
mod safe_threshold;
mod score;
mod server;
mod shadow;
mod support;
mod tap;
mod terminal;
mod upkeep;
mod verify;
mod withholding;
