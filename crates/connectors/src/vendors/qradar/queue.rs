//! QRadar's queue. Its writes take their arguments in the query string, and a closed offense stays closed.

use async_trait::async_trait;
use probative_core::text::fold;
use probative_core::{Disposition, Finding, Result};
use probative_net::{CallError, Method, RequestBuilder};
use tokio::sync::OnceCell;

use super::console::{Console, Cursor, List, OFFENSES_NEED};
use super::lookup::{address_lookups, read_lookups, read_reasons};
use super::version::best_version;
use super::{FORMAT, Qradar, finding_of};
use crate::api::Api;
use crate::paging::{PASSES, keeps_changing};
use crate::queue::siem::{Called, Comment, Listing, Pages, Paths, Siem, by_kind, mentions};
use crate::record::{Format, Members, Reader};

const NO_REOPENING: &str = "QRadar cannot reopen an offense, so a closure there cannot be undone";
const WRITES: [&str; 2] = [
    "/siem/offenses/{offense_id}",
    "/siem/offenses/{offense_id}/notes",
];

pub(super) struct Offenses {
    api: Api,
    version: OnceCell<String>,
}

impl Offenses {
    pub fn connect(settings: &Qradar, retries: u32) -> Result<Self> {
        let api = Api::connect(&settings.route, None, &settings.sign_in, retries)?;
        Ok(Self {
            api: api.with_token_header("SEC"),
            version: OnceCell::new_with(settings.api_version.clone()),
        })
    }

    async fn console(&self) -> Result<Console<'_>> {
        let version = self
            .version
            .get_or_try_init(|| best_version(&self.api))
            .await?;
        Ok(Console {
            api: &self.api,
            version,
        })
    }

    async fn get<T: serde::de::DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Called<T> {
        let version = self.console().await?.version;
        let url = self.api.url(&[&["api"], path].concat(), query);
        let fill = |get: RequestBuilder| get.header("version", version);
        self.api
            .send(Method::GET, &url, OFFENSES_NEED, fill)
            .await?
            .json()
    }

    async fn post(&self, record: &Members, below: &[&str], query: &[(&str, &str)]) -> Called<()> {
        let version = self.console().await?.version;
        let id = Reader(record).id("id")?;
        let url = self
            .api
            .url(&[&["api", "siem", "offenses", &id], below].concat(), query);
        let fill = |post: RequestBuilder| {
            post.header("version", version)
                .header("content-length", "0")
        };
        self.api
            .write(Method::POST, &url, OFFENSES_NEED, fill)
            .await
            .map(drop)
    }

    /// The id of the first of the disposition's reasons that the site has, and that may be used.
    async fn reason_for(&self, disposition: Disposition) -> Called<String> {
        let reasons: Vec<Members> = self.get(&["siem", "offense_closing_reasons"], &[]).await?;
        let is_usable = |reason: &Reader<'_>| {
            !reason.is("is_deleted", "true") && !reason.is("is_reserved", "true")
        };
        let id_of = |wanted: &&str| {
            let mut usable = reasons.iter().map(Reader).filter(is_usable);
            usable
                .find(|reason| {
                    reason
                        .text("text")
                        .is_some_and(|text| fold(&text) == fold(wanted))
                })?
                .text("id")
        };
        let found = self.classification(disposition).iter().find_map(id_of);
        found.ok_or_else(|| {
            CallError::permanent("the site has no closing reason \"Non-Issue\"; add it")
        })
    }
}

#[async_trait]
impl Siem for Offenses {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn finding(&self, record: &Members) -> Result<Finding> {
        finding_of(record)
    }

    fn paths(&self) -> Paths {
        Paths {
            changed_at: "last_persisted_time last_updated_time start_time",
            growth: "event_count flow_count",
        }
    }

    fn is_untouched(&self, offense: Reader<'_>) -> bool {
        offense.is("status", "open") && offense.text("assigned_to").is_none()
    }

    fn why_no_reopening(&self) -> Option<&'static str> {
        Some(NO_REOPENING)
    }

    fn classification(&self, disposition: Disposition) -> &'static [&'static str] {
        by_kind::<&[_]>(
            disposition,
            &["False-Positive, Tuned", "Non-Issue"],
            &["Non-Issue"],
        )
    }

    async fn list(&self, listing: Listing, pages: &Pages) -> Result<()> {
        let console = self.console().await?;
        let filter = match listing {
            Listing::Open(since) => format!(
                "status=\"OPEN\" and last_persisted_time>{}",
                since.as_millisecond()
            ),
            Listing::Closed(since) => format!(
                "status=\"CLOSED\" and close_time>={}",
                since.as_millisecond()
            ),
        };
        let list = List {
            path: &["siem", "offenses"],
            query: &[("filter", &filter), ("sort", "+id")],
            needs: OFFENSES_NEED,
        };
        for _ in 0..PASSES {
            let mut cursor = Cursor::default();
            while let Some(mut offenses) = console.next_page(&list, &mut cursor).await? {
                if matches!(listing, Listing::Closed(_)) {
                    read_reasons(&console).await?.fill(&mut offenses);
                }
                pages.give(offenses).await?;
            }
            if cursor.saw_every_row()? {
                return Ok(());
            }
        }
        Err(keeps_changing())
    }

    async fn add_details(&self, records: &mut [Members]) -> Result<()> {
        let console = self.console().await?;
        let mut lookups = read_lookups(&console).await?;
        lookups.extend(address_lookups(&console, records).await?);
        for lookup in lookups {
            lookup.fill(records);
        }
        Ok(())
    }

    async fn fetch(&self, id: &str) -> Called<Members> {
        let mut offense: Members = self.get(&["siem", "offenses", id], &[]).await?;
        if Reader(&offense).is("status", "closed") {
            read_reasons(&self.console().await?)
                .await?
                .fill(std::slice::from_mut(&mut offense));
        }
        Ok(offense)
    }

    async fn has_comment(&self, record: &Members, comment: &Comment<'_>) -> Called<bool> {
        let notes: Vec<Members> = self
            .get(
                &["siem", "offenses", &Reader(record).id("id")?, "notes"],
                &[],
            )
            .await?;
        Ok(notes
            .iter()
            .any(|note| mentions(&Reader(note).texts("note_text"), comment)))
    }

    async fn comment(&self, record: &Members, comment: &Comment<'_>) -> Called<()> {
        self.post(record, &["notes"], &[("note_text", comment.text)])
            .await
    }

    async fn close(
        &self,
        record: &Members,
        disposition: Disposition,
        _: &Comment<'_>,
    ) -> Called<()> {
        let reason = self.reason_for(disposition).await?;
        self.post(
            record,
            &[],
            &[("status", "CLOSED"), ("closing_reason_id", &reason)],
        )
        .await
    }

    async fn reopen(&self, _: &Members) -> Called<()> {
        Err(CallError::permanent(NO_REOPENING))
    }

    async fn missing_rights(&self) -> Called<Vec<String>> {
        let query = [
            ("filter", "http_method=\"POST\""),
            ("fields", "path,http_method,caller_has_access"),
        ];
        let endpoints: Vec<Members> = self.get(&["help", "endpoints"], &query).await?;
        let is_open = |path: &str| {
            let mut listed = endpoints.iter().map(Reader);
            listed.any(|endpoint| {
                endpoint.is("path", path) && endpoint.is("caller_has_access", "true")
            })
        };
        Ok(WRITES
            .into_iter()
            .filter(|path| !is_open(path))
            .map(|path| format!("access to POST {path}"))
            .collect())
    }
}
