//! The commands that read, compare, hand over and delete the server's runs.

use std::path::{Path, PathBuf};

use probative_core::Result;
use probative_core::stats::Bootstrap;
use probative_net::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::given::Given;
use super::status::{EVALUATIONS, Remote, RemoteRun};
use crate::Outcome;
use crate::brief::FullReport;
use crate::browser::open_page;
use crate::flags::{BootstrapFlags, GateFlags, ListFlags, ReportFlags, ids_of};
use crate::output::{Output, write_to};

const PAGE_SIZE: &str = "500";

#[derive(Deserialize)]
struct Page {
    items: Vec<Value>,
    next_offset: Option<u64>,
}

fn output<'a>(given: &'a Given<'_>) -> Option<&'a Path> {
    given
        .matches
        .get_one::<PathBuf>("output")
        .map(PathBuf::as_path)
}

impl Remote {
    async fn for_each_item(
        &self,
        path: &[&str],
        mut visit: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut offset = Some(0);
        while let Some(from) = offset {
            let query = [
                ("offset", from.to_string()),
                ("limit", PAGE_SIZE.to_owned()),
            ];
            let page: Page = self.api.json(Method::GET, path, &query, None).await?;
            for item in page.items {
                visit(item)?;
            }
            offset = page.next_offset;
        }
        Ok(())
    }

    async fn comparison(
        &self,
        given: &Given<'_>,
        mut query: Vec<(&'static str, String)>,
    ) -> Result<Vec<u8>> {
        let bootstrap = Bootstrap::from(given.flags::<BootstrapFlags>()?);
        query.extend([
            ("first", given.text("first").to_owned()),
            ("second", given.text("second").to_owned()),
            ("bootstrap_seed", bootstrap.seed.to_string()),
            ("bootstrap_resamples", bootstrap.resamples.to_string()),
        ]);
        self.api
            .bytes(Method::GET, &[EVALUATIONS, "compare"], &query, None)
            .await
    }

    pub async fn compare(&self, given: &Given<'_>) -> Result<Outcome> {
        let shared = [
            ids_of::<BootstrapFlags>(),
            ids_of::<ReportFlags>(),
            ids_of::<GateFlags>(),
        ]
        .concat();
        given.allow_only(&["first", "second"], &shared)?;
        let report: ReportFlags = given.flags()?;
        let rendering = self.comparison(given, report.as_query()?).await?;
        report.write_rendered(&rendering, &FullReport::OnRequest)?;
        let data = self
            .comparison(given, vec![("format", "json".to_owned())])
            .await?;
        given
            .flags::<GateFlags>()?
            .judge(&serde_json::from_slice(&data)?)
    }

    pub async fn list(&self, given: &Given<'_>) -> Result<Outcome> {
        let mut runs = Vec::new();
        let keep = |mut run: Value| {
            // A local list calls the job its kind.
            run["kind"] = run["job"].clone();
            runs.push(run);
            Ok(())
        };
        self.for_each_item(&[EVALUATIONS], keep).await?;
        let row = |run: &Value| {
            let Ok(run) = RemoteRun::deserialize(run) else {
                return Default::default();
            };
            [
                run.id,
                run.name.unwrap_or_default(),
                run.job,
                run.status.name().to_owned(),
                run.created_at,
                run.agent,
            ]
        };
        let header = ["ID", "NAME", "KIND", "STATUS", "STARTED", "AGENT"];
        given.flags::<ListFlags>()?.print(&runs, header, row)?;
        Ok(Outcome::Done)
    }

    pub async fn open(&self, given: &Given<'_>) -> Result<Outcome> {
        let run = self.find(given.text("run")).await?;
        let page = self.report(&run, &[("format", "html".to_owned())]).await?;
        open_page(&page, &self.progress)?;
        Ok(Outcome::Done)
    }

    pub async fn export(&self, given: &Given<'_>) -> Result<Outcome> {
        given.allow_only(&["run"], &ids_of::<ReportFlags>())?;
        let report: ReportFlags = given.flags()?;
        let run = self.find(given.text("run")).await?;
        write_to(
            report.output.as_deref(),
            &self.report(&run, &report.as_query()?).await?,
        )?;
        Ok(Outcome::Done)
    }

    pub async fn delete(&self, given: &Given<'_>) -> Result<Outcome> {
        given.allow_only(&["run"], &[])?;
        let run = self.find(given.text("run")).await?;
        self.api
            .bytes(Method::DELETE, &[&run.routes(), &run.id], &[], None)
            .await?;
        Ok(Outcome::Done)
    }

    pub async fn decisions(&self, given: &Given<'_>) -> Result<Outcome> {
        given.allow_only(&["run", "output"], &[])?;
        let run = self.find(given.text("run")).await?;
        let mut output = Output::open(output(given))?;
        self.for_each_item(&[&run.routes(), &run.id, "decisions"], |record| {
            output.json_line(&record)
        })
        .await?;
        output.finish()?;
        Ok(Outcome::Done)
    }

    pub async fn bundle(&self, given: &Given<'_>) -> Result<Outcome> {
        given.allow_only(&["run", "output", "export_items", "hosted"], &[])?;
        let run = self.find(given.text("run")).await?;
        let body = json!({
            "export_items": given.matches.get_flag("export_items"),
            "hosted": given.matches.get_flag("hosted"),
        });
        let path = [&run.routes(), &run.id, "bundle"];
        let bundle = self
            .api
            .bytes(Method::POST, &path, &[], Some(body.to_string().into()))
            .await?;
        write_to(output(given), &bundle)?;
        Ok(Outcome::Done)
    }
}
