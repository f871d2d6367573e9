//! Stands between an agent and its model.

pub struct Session;
