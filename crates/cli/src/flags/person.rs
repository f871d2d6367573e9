//! The flag that says who does something.

use clap::Args;

#[derive(Args)]
pub struct PersonFlags {
    /// Who does this, for the record [default: your login name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl PersonFlags {
    pub fn name(&self) -> String {
        let login = || {
            ["USER", "USERNAME"]
                .into_iter()
                .find_map(|name| std::env::var(name).ok())
        };
        self.by
            .clone()
            .or_else(login)
            .unwrap_or("the command line".to_owned())
    }
}
