//! Shows a report's page in the user's browser.

use std::io::{self, Write};
use std::path::PathBuf;

use probative_core::{Error, Result};
use probative_net::Url;
use probative_runner::Progress;

use crate::output::print;

/// Writes a new file that its owner alone may read. It is kept, since a browser reads it after this command has ended.
fn write_private(page: &[u8]) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new()
        .prefix("probative-report-")
        .suffix(".html")
        .tempfile()?;
    file.write_all(page)?;
    Ok(file.into_temp_path().keep()?)
}

/// Prints the path of the page's file, and opens it if there is a browser.
pub fn open_page(page: &[u8], progress: &dyn Progress) -> Result<()> {
    let path = write_private(page).map_err(|error| {
        Error::unavailable("could not write the report to the temporary folder").because(error)
    })?;
    print(&format!("{}\n", path.display()))?;
    let url = Url::from_file_path(&path);
    if !url.is_ok_and(|url| webbrowser::open(url.as_str()).is_ok()) {
        progress.note("no browser was found; open that file in one, or name one in BROWSER");
    }
    Ok(())
}
