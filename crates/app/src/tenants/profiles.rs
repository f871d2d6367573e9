//! The ways of reading a history that a tenant saved, and which of them a request is read with.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use probative_connectors::inspect_file;
use probative_core::text::quoted;
use probative_core::{Error, ErrorKind, Result};
use probative_history::{Inspection, Profile, Profiles, ReadOptions, read_header};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check_name;
use crate::App;
use crate::request::{Parsed, ProfileRequest, ReplayRequest, Zone};

/// The kind of registration, which is also the version of what it holds.
const KIND: &str = "saved-profile-v1";
/// Each upload is held against them all.
const MOST_SAVED: usize = 100;

/// An export profile, with the keys of a request that its format has no place for.
#[derive(Clone, Serialize, Deserialize)]
struct Saved {
    saved_at: Timestamp,
    profile: Profile,
    hide: Vec<String>,
    show: Vec<String>,
    automatic_closer: Vec<String>,
    timezone: Option<Parsed<Zone>>,
    encoding: Option<String>,
    sheet: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SavedProfile {
    pub id: String,
    pub saved_at: String,
    /// An upload that has all these columns is read with it.
    pub columns: Vec<String>,
    /// The fields that it withholds from the agent.
    pub hide: Vec<String>,
}

/// Adds the saved names to `own`, but for those of which the request says the opposite.
fn add_unless_opposed(own: &mut Vec<String>, saved: &[String], opposed: &[String]) {
    for name in saved {
        if !own.contains(name) && !opposed.contains(name) {
            own.push(name.clone());
        }
    }
}

impl Saved {
    /// The request, with what was saved wherever it says nothing itself.
    fn fill_in(&self, request: &ReplayRequest) -> ReplayRequest {
        let mut filled = request.clone();
        add_unless_opposed(&mut filled.hide, &self.hide, &request.show);
        add_unless_opposed(&mut filled.show, &self.show, &request.hide);
        let reading = &mut filled.reading;
        add_unless_opposed(&mut reading.automatic_closer, &self.automatic_closer, &[]);
        reading.profile = Some(self.profile.name().to_owned());
        reading.timezone = reading.timezone.take().or(self.timezone.clone());
        reading.encoding = reading.encoding.take().or(self.encoding.clone());
        reading.sheet = reading.sheet.take().or(self.sheet.clone());
        filled
    }

    fn describe(self) -> SavedProfile {
        SavedProfile {
            id: self.profile.name().to_owned(),
            saved_at: self.saved_at.to_string(),
            columns: self.profile.recognised_columns().to_vec(),
            hide: self.hide,
        }
    }
}

/// A request's options, with the saved profiles to choose from.
fn options_with(request: &ReplayRequest, saved: &[Saved]) -> Result<ReadOptions> {
    let mut options = request.read_options()?;
    let profiles = saved.iter().map(|saved| Arc::new(saved.profile.clone()));
    options.profiles.own.extend(profiles);
    Ok(options)
}

/// Refuses to save a reading that no replay could use.
fn check_reading(inspection: Inspection) -> Result<()> {
    let mut unsettled = inspection.unsettled.into_iter();
    if let Some(fault) = unsettled.find(|doubt| doubt.stops_replay) {
        return Err(Error::input(fault.problem));
    }
    if inspection.columns.is_empty() {
        return Err(Error::input(
            "the upload is in a product's own format, which needs no profile",
        ));
    }
    Ok(())
}

impl App {
    async fn all_saved(&self) -> Result<Vec<Saved>> {
        let mut all = Vec::new();
        for (_, name, body) in self.store.registrations(&[KIND]).await? {
            let mut saved: Saved = serde_json::from_slice(&body)?;
            saved.profile = saved.profile.with_name(name);
            all.push(saved);
        }
        Ok(all)
    }

    /// The saved profile that recognises the most of an upload's columns. Of two that are equal, it is the newer.
    async fn recognise<'a>(
        &self,
        upload_id: &str,
        request: &ReplayRequest,
        all: &'a [Saved],
    ) -> Result<Option<&'a Saved>> {
        let mut headers = BTreeMap::new();
        let mut fitting = Vec::new();
        for saved in all {
            let filled = saved.fill_in(request);
            let opened_as = (
                filled.reading.encoding.clone(),
                filled.reading.sheet.clone(),
            );
            if !headers.contains_key(&opened_as) {
                let options = options_with(&filled, all)?;
                let names = match self.read_upload(upload_id, options, read_header).await {
                    // A file that cannot be opened in this way is not of this kind.
                    Err(error) if error.kind == ErrorKind::Input => Vec::new(),
                    names => names?,
                };
                headers.insert(opened_as.clone(), names);
            }
            if let Some(columns) = saved.profile.fit_to(&headers[&opened_as]) {
                fitting.push((columns, saved));
            }
        }
        let best = fitting
            .into_iter()
            .max_by_key(|(columns, saved)| (*columns, saved.saved_at));
        Ok(best.map(|(_, saved)| saved))
    }

    /// The request as the saved profile fills it in that it names, or that recognises its upload; and its options.
    async fn fill_in(&self, request: &ReplayRequest) -> Result<(ReplayRequest, ReadOptions)> {
        let all = self.all_saved().await?;
        let chosen = match (&request.reading.profile, &request.upload_id) {
            (Some(name), _) => all.iter().find(|saved| saved.profile.name() == name),
            (None, Some(upload_id)) => self.recognise(upload_id, request, &all).await?,
            (None, None) => None,
        };
        let filled = chosen.map_or_else(|| request.clone(), |saved| saved.fill_in(request));
        // Unless a profile is named by now, the reader must not find a saved one without the keys that go with it.
        let offered: &[Saved] = if filled.reading.profile.is_some() {
            &all
        } else {
            &[]
        };
        let options = options_with(&filled, offered)?;
        Ok((filled, options))
    }

    /// How a request's history is read, with the tenant's saved profiles taken into account.
    pub(crate) async fn read_options_of(&self, request: &ReplayRequest) -> Result<ReadOptions> {
        let (_, options) = self.fill_in(request).await?;
        Ok(options)
    }

    pub async fn saved_profiles(&self) -> Result<Vec<SavedProfile>> {
        let all = self.all_saved().await?;
        Ok(all.into_iter().map(Saved::describe).collect())
    }

    async fn check_profile_name(&self, name: &str) -> Result<()> {
        check_name(name)?;
        let others = Profiles {
            named: Some(name.to_owned()),
            own: self.config.own_profiles(),
        };
        if others.chosen().is_ok() {
            return Err(Error::input(format!(
                "the name {} is taken by a profile that was not saved here; choose another",
                quoted(name)
            )));
        }
        let all = self.all_saved().await?;
        if all.len() >= MOST_SAVED && all.iter().all(|saved| saved.profile.name() != name) {
            return Err(Error::input(format!(
                "the tenant has its limit of {MOST_SAVED} saved profiles; delete one"
            )));
        }
        Ok(())
    }

    /// Saves how a replay with these keys would read the upload.
    pub async fn save_profile(&self, name: &str, given: ProfileRequest) -> Result<SavedProfile> {
        self.check_profile_name(name).await?;
        let upload_id = given.upload_id;
        let request = ReplayRequest {
            upload_id: Some(upload_id.clone()),
            hide: given.hide,
            show: given.show,
            reading: given.reading,
            ..ReplayRequest::default()
        };
        let (request, options) = self.fill_in(&request).await?;
        let options = self.with_profiles(options);
        let inspecting = self.read_upload(&upload_id, options.clone(), inspect_file);
        check_reading(inspecting.await?)?;
        let reading_header = self.read_upload(&upload_id, options.clone(), read_header);
        let names = reading_header.await?;

        let reading = request.reading;
        let labels = reading.labels.into_iter();
        let labels = labels.map(|(spelling, label)| (spelling, label.value));
        let saved = Saved {
            saved_at: Timestamp::now(),
            profile: Profile::of_reading(names, &options, labels)?.with_name(name.to_owned()),
            hide: request.hide,
            show: request.show,
            automatic_closer: reading.automatic_closer,
            timezone: reading.timezone,
            encoding: reading.encoding,
            sheet: reading.sheet,
        };
        let body = serde_json::to_vec(&saved)?;
        self.store.register(KIND, name, &body).await?;
        Ok(saved.describe())
    }

    /// Returns whether there was such a profile.
    pub async fn delete_profile(&self, name: &str) -> Result<bool> {
        self.store.unregister(KIND, name).await
    }
}
