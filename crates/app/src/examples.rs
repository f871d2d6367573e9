//! The synthetic examples that ship in the binary.

macro_rules! example {
    ($name:literal) => {
        (
            concat!("examples/", $name),
            include_str!(concat!("../../../examples/", $name)),
        )
    };
}

/// A configuration for a folder that has the [`FILES`].
pub const CONFIGURATION: &str = include_str!("../../../examples/probative.yaml");

/// Each file's path and text. As a static, it is in the binary once.
pub static FILES: &[(&str, &str)] = &[
    example!("history.csv"),
    example!("queue.csv"),
    example!("agent.py"),
    example!("suite.yaml"),
    example!("workspace_agent.sh"),
    example!("incident/case.json"),
    example!("incident/metrics.csv"),
    example!("incident/logs.csv"),
    example!("incident/changes.csv"),
    example!("incident/dependencies.csv"),
    example!("agentdojo/rules.yaml"),
];

/// The text of the file with this name, in whichever folder it is.
pub fn text_of(name: &str) -> Option<&'static str> {
    let found = FILES
        .iter()
        .find(|(path, _)| path.rsplit('/').next() == Some(name));
    found.map(|(_, text)| *text)
}
