use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use probative_app::{App, BundleRequest};
use probative_bundle::{LARGEST_BUNDLE, SigningKey, VerifyingKey, generate_keys};
use probative_core::text::{excerpt, inert_json, printable, scalar};
use probative_core::{Error, Figure, Result, limits};
use probative_report::{Unit, words};
use serde::Deserialize;
use serde_json::Value;

use crate::output::{Output, print, refuse_overwriting};
use crate::progress::say;
use crate::{Global, Outcome};

const SECRET: &str = "PROBATIVE_SIGNING_KEY";
const LARGEST_KEY: usize = limits::MIB;
const EXAMPLES: &str = "\
Examples:
  probative bundle keygen --output team.key
  probative bundle create latest --key team.key --output results.json
  probative bundle verify results.json --public-key team.key.pub

Without a key file, bundles are signed and verified with HMAC-SHA256 under PROBATIVE_SIGNING_KEY.";

/// Hand a run's results over, redacted and signed
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Bundle {
    /// Make an Ed25519 key: KEY, which you keep, and KEY.pub, which you hand out
    Keygen {
        /// Where the private key is written
        #[arg(long, short, value_name = "KEY")]
        output: PathBuf,
    },
    /// Write a completed run's scores and method, with every identifier replaced by a token
    Create(Create),
    /// Check a bundle's signature, and print what it claims. Exits 1 if it was edited or the key is wrong
    Verify {
        file: PathBuf,
        /// The signer's public key
        #[arg(long, value_name = "KEY.pub")]
        public_key: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Create {
    /// A run's id, its name or latest
    run: String,
    /// Where the bundle is written
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The private key to sign with
    #[arg(long)]
    key: Option<PathBuf>,
    /// Add each decision with the agent's reasoning, redacted. What the agent was given never leaves
    #[arg(long)]
    export_items: bool,
    /// Confirm that the run sent alert text to a hosted provider
    #[arg(long)]
    hosted: bool,
    /// Write what each token stands for to this file, to keep at home
    #[arg(long, value_name = "FILE")]
    token_map: Option<PathBuf>,
}

fn read<T>(path: &Path, limit: usize, parse: impl FnOnce(String) -> Result<T>) -> Result<T> {
    let unreadable = |error: std::io::Error| Error::input(format!("could not be read: {error}"));
    let read = || {
        let file = std::fs::File::open(path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > limit as u64 {
            return Err(Error::input(limits::exceeded("it", limit)));
        }
        parse(probative_history::decode_text(file.take(limit as u64)).map_err(unreadable)?)
    };
    read().map_err(|error| error.at(path.display()))
}

fn shared_secret() -> Option<String> {
    std::env::var(SECRET)
        .ok()
        .filter(|secret| !secret.trim().is_empty())
}

fn keygen(path: &Path) -> Result<()> {
    let (public_path, (private, public)) = (path.with_added_extension("pub"), generate_keys()?);
    if let Some(taken) = [path, &public_path].into_iter().find(|path| path.exists()) {
        return Err(Error::input(format!(
            "{} is there already, and a key is never overwritten; choose another --output",
            taken.display()
        )));
    }
    let unwritten = |error: std::io::Error| {
        Error::input(format!(
            "--output {} cannot be written: {error}",
            path.display()
        ))
    };
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .write(true)
        .create_new(true)
        .open(path)
        .and_then(|mut file| file.write_all(private.as_bytes()))
        .map_err(unwritten)?;
    std::fs::write(&public_path, public).map_err(unwritten)?;
    say(&format!(
        "wrote {}, which you keep secret, and {}, which you hand out",
        path.display(),
        public_path.display()
    ));
    Ok(())
}

impl Create {
    async fn run(self, app: &App) -> Result<Outcome> {
        let key = match &self.key {
            Some(path) => read(path, LARGEST_KEY, |pem| SigningKey::from_pem(&pem))?,
            None => SigningKey::Shared(shared_secret().ok_or_else(|| {
                Error::input(format!(
                    "there is no key to sign with; give --key KEY (from `probative bundle keygen`), or set {SECRET}"
                ))
            })?),
        };
        refuse_overwriting(Some(&self.output), &self.key)?;
        refuse_overwriting(self.token_map.as_deref(), &self.key)?;
        if self.token_map.as_ref().is_some_and(|map| {
            std::path::absolute(map).ok() == std::path::absolute(&self.output).ok()
        }) {
            return Err(Error::input(
                "--token-map must be another file than --output, since it stays at home",
            ));
        }
        let (mut output, token_map) = (
            Output::open(Some(&self.output))?,
            self.token_map.as_deref().map(Output::private).transpose()?,
        );
        let (bundle, tokens) = app
            .bundle(BundleRequest {
                run: self.run,
                key,
                export_items: self.export_items,
                hosted: self.hosted,
            })
            .await?;
        let json = inert_json(serde_json::to_string_pretty(&bundle)? + "\n");
        if json.len() > LARGEST_BUNDLE {
            return Err(Error::input(format!(
                "{}; leave out --export-items",
                limits::exceeded("the bundle", LARGEST_BUNDLE)
            )));
        }
        if let Some(mut file) = token_map {
            file.bytes(
                inert_json(
                    serde_json::to_string_pretty(
                        &serde_json::json!({"schema_version": "token-map-v1", "tokens": tokens}),
                    )? + "\n",
                )
                .as_bytes(),
            )?;
            file.finish()?;
        }
        output.bytes(json.as_bytes())?;
        output.finish()?;
        app.progress.note(&format!(
            "wrote {}; read its privacy block before you hand it over",
            self.output.display()
        ));
        Ok(Outcome::Done)
    }
}

fn claims(payload: &Value) -> Vec<String> {
    let text = |pointer: &str| {
        payload
            .pointer(pointer)
            .and_then(scalar)
            .map(|text| excerpt(&text, 200))
    };
    let facts = [
        ("Kind", "/kind"),
        ("Evaluation", "/evaluation_id"),
        ("Made", "/generated_at"),
        ("Agent", "/model/agent"),
        ("Test window from", "/method/split/cut"),
        ("Test window to", "/method/split/last_closed_at"),
        ("Findings graded", "/scores/counts/labelled"),
        ("Egress", "/privacy/egress"),
        ("Holds items", "/privacy/items_exported"),
    ];
    let figures = payload
        .pointer("/scores/metrics")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let figures = figures.filter_map(|(name, figure)| {
        Some(format!(
            "  {}: {}",
            excerpt(name, 60),
            excerpt(
                &words::figure(&Figure::deserialize(figure).ok()?, Unit::Decimal),
                200
            )
        ))
    });
    facts
        .into_iter()
        .filter_map(|(name, pointer)| Some(format!("  {name}: {}", text(pointer)?)))
        .chain(figures)
        .collect()
}

fn verify(file: &Path, public_key: Option<&Path>) -> Result<Outcome> {
    let (bundle, json) = read(file, LARGEST_BUNDLE, |json| {
        Ok((probative_bundle::Bundle::parse(&json)?, json))
    })?;
    let key = match (public_key, shared_secret()) {
        (Some(path), _) => read(path, LARGEST_KEY, |pem| VerifyingKey::from_pem(&pem))?,
        (None, Some(secret)) => VerifyingKey::Shared(secret),
        (None, None) => {
            let algorithm = excerpt(&bundle.integrity.algorithm, 20);
            return Err(Error::input(format!(
                "there is no key to verify {algorithm} with; give the signer's --public-key KEY.pub, or for HMAC set {SECRET}"
            )));
        }
    };
    if let Some(fault) = bundle.fault(&json, &key)? {
        say(&format!("NOT VERIFIED: {fault}"));
        return Ok(Outcome::CheckFailed);
    }
    let holder = if public_key.is_some() {
        "the private key"
    } else {
        "the shared secret"
    };
    let meaning = format!(
        "The signature shows integrity and origin: someone who holds {holder} made this, and nobody has edited it. It does not show a fair choice of window, that the labels are right, or that other runs did as well."
    );
    let lines = [
        vec![format!(
            "Verified ({}). The bundle claims:",
            key.algorithm()
        )],
        claims(&bundle.payload),
        vec![meaning],
    ]
    .concat();
    print(&(printable(&lines.join("\n")) + "\n")).map(|()| Outcome::Done)
}

impl Bundle {
    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Keygen { output } => keygen(&output).map(|()| Outcome::Done),
            Self::Create(create) => {
                super::with_app(global, async |app| create.run(app).await).await
            }
            Self::Verify { file, public_key } => verify(&file, public_key.as_deref()),
        }
    }
}
