//! How a file is to be read.

use std::collections::BTreeMap;

use probative_core::LabelMap;

use crate::format::FileOptions;
use crate::history::Window;
use crate::profile::Profiles;
use crate::role::Role;
use crate::time::TimeOptions;
use crate::view::ViewRules;

/// The columns that the user chose. An empty column name means that no column has the role.
pub type ColumnMap = BTreeMap<Role, String>;

/// The user's choices about a file. The default guesses all that can be guessed safely.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub file: FileOptions,
    pub map: ColumnMap,
    pub labels: LabelMap,
    pub time: TimeOptions,
    pub view: ViewRules,
    pub window: Window,
    pub profiles: Profiles,
    /// Those whose closures are no labels, where `*` stands for any text.
    pub automatic_closers: Vec<String>,
    /// The column that names a finding's campaign or incident.
    pub group: Option<String>,
}
