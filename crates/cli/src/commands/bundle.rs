//! `probative bundle`.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use probative_app::{App, BundleRequest, SignedBundle};
use probative_bundle::{LARGEST_BUNDLE, SigningKey, VerifyingKey, generate_keys};
use probative_core::text::{excerpt, inert_json, printable, scalar};
use probative_core::{Error, Figure, Result, limits};
use probative_report::{Unit, words};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::output::{Output, print, refuse_overwriting};
use crate::progress::say;
use crate::{Global, Outcome};

const SECRET: &str = "PROBATIVE_SIGNING_KEY";
const LARGEST_KEY: usize = limits::MIB;
const WHAT_A_SIGNATURE_DOES_NOT_SHOW: &str = "It does not show a fair choice of window, \
    that the labels are right, or that other runs did as well.";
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

fn read_text(path: &Path, limit: usize) -> Result<String> {
    let unreadable = |error: std::io::Error| Error::input("could not be read").because(error);
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > limit as u64 {
        return Err(Error::input(limits::exceeded("it", limit)));
    }
    probative_history::decode_text(file.take(limit as u64)).map_err(unreadable)
}

fn read_key<Key>(path: &Path, from_pem: impl FnOnce(&str) -> Result<Key>) -> Result<Key> {
    let key = read_text(path, LARGEST_KEY).and_then(|pem| from_pem(&pem));
    key.map_err(|error| error.at(path.display()))
}

fn shared_secret() -> Option<String> {
    let secret = std::env::var(SECRET).ok();
    secret.filter(|secret| !secret.trim().is_empty())
}

fn pretty_json(value: &impl Serialize) -> Result<String> {
    Ok(inert_json(serde_json::to_string_pretty(value)? + "\n"))
}

/// Makes a file that its owner alone may read. It fails if the file is there already.
pub(super) fn write_new_private_file(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)?.write_all(text.as_bytes())
}

pub(super) fn keygen(path: &Path) -> Result<Outcome> {
    let public_path = path.with_added_extension("pub");
    if let Some(taken) = [path, &public_path].into_iter().find(|path| path.exists()) {
        return Err(Error::input(format!(
            "{} is there already, and a key is never overwritten; choose another --output",
            taken.display()
        )));
    }
    let (private_key, public_key) = generate_keys()?;
    let unwritten = |error: std::io::Error| {
        Error::input(format!("--output {} cannot be written", path.display())).because(error)
    };
    write_new_private_file(path, &private_key).map_err(unwritten)?;
    std::fs::write(&public_path, public_key).map_err(unwritten)?;
    say(&format!(
        "wrote {}, which you keep secret, and {}, which you hand out",
        path.display(),
        public_path.display()
    ));
    Ok(Outcome::Done)
}

fn write_token_map(mut file: Output, tokens: &BTreeMap<String, String>) -> Result<()> {
    let map = json!({"schema_version": "token-map-v1", "tokens": tokens});
    file.bytes(pretty_json(&map)?.as_bytes())?;
    file.finish()
}

impl Create {
    fn signing_key(&self) -> Result<SigningKey> {
        if let Some(path) = &self.key {
            return read_key(path, SigningKey::from_pem);
        }
        match shared_secret() {
            Some(secret) => Ok(SigningKey::Shared(secret)),
            None => Err(Error::input(format!(
                "there is no key to sign with; \
                 give --key KEY (from `probative bundle keygen` or `probative init`), or set {SECRET}"
            ))),
        }
    }

    fn check_outputs(&self) -> Result<()> {
        refuse_overwriting(Some(&self.output), &self.key)?;
        refuse_overwriting(self.token_map.as_deref(), &self.key)?;
        if let Some(token_map) = &self.token_map
            && std::path::absolute(token_map).ok() == std::path::absolute(&self.output).ok()
        {
            return Err(Error::input(
                "--token-map must be another file than --output, since it stays at home",
            ));
        }
        Ok(())
    }

    async fn run(self, app: &App) -> Result<Outcome> {
        let key = self.signing_key()?;
        self.check_outputs()?;
        let mut output = Output::open(Some(&self.output))?;
        let token_map = self.token_map.as_deref().map(Output::private).transpose()?;
        let request = BundleRequest {
            run: self.run,
            key,
            export_items: self.export_items,
            hosted: self.hosted,
        };
        let SignedBundle { bundle, tokens } = app.bundle(request).await?;
        let json = pretty_json(&bundle)?;
        if json.len() > LARGEST_BUNDLE {
            let too_large = Error::input(limits::exceeded("the bundle", LARGEST_BUNDLE));
            return Err(too_large.and("; leave out --export-items"));
        }
        if let Some(file) = token_map {
            write_token_map(file, &tokens)?;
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

/// A line for each of the payload's main claims. The payload is read loosely, because it comes from someone else, and
/// may be of any job or version.
fn claims(payload: &Value) -> Vec<String> {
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
    let mut lines = Vec::new();
    for (name, pointer) in facts {
        if let Some(text) = payload.pointer(pointer).and_then(scalar) {
            lines.push(format!("  {name}: {}", excerpt(&text, 200)));
        }
    }
    if let Some(Value::Object(metrics)) = payload.pointer("/scores/metrics") {
        for (name, metric) in metrics {
            if let Ok(figure) = Figure::deserialize(metric) {
                let text = words::figure(&figure, Unit::Decimal);
                lines.push(format!("  {}: {}", excerpt(name, 60), excerpt(&text, 200)));
            }
        }
    }
    lines
}

fn verifying_key(public_key: Option<&Path>, algorithm: &str) -> Result<VerifyingKey> {
    if let Some(path) = public_key {
        return read_key(path, VerifyingKey::from_pem);
    }
    match shared_secret() {
        Some(secret) => Ok(VerifyingKey::Shared(secret)),
        None => Err(Error::input(format!(
            "there is no key to verify {} with; \
             give the signer's --public-key KEY.pub, or for HMAC set {SECRET}",
            excerpt(algorithm, 20)
        ))),
    }
}

fn verify(file: &Path, public_key: Option<&Path>) -> Result<Outcome> {
    let in_file = |error: Error| error.at(file.display());
    let json = read_text(file, LARGEST_BUNDLE).map_err(in_file)?;
    let bundle = probative_bundle::Bundle::parse(&json).map_err(in_file)?;
    let key = verifying_key(public_key, &bundle.integrity.algorithm)?;
    if let Some(fault) = bundle.fault(&json, &key)? {
        say(&format!("NOT VERIFIED: {fault}"));
        return Ok(Outcome::CheckFailed);
    }
    let secret = if public_key.is_some() {
        "the private key"
    } else {
        "the shared secret"
    };
    let mut lines = vec![format!(
        "Verified ({}). The bundle claims:",
        key.algorithm()
    )];
    lines.extend(claims(&bundle.payload));
    lines.push(format!(
        "The signature shows integrity and origin: someone who holds {secret} made this, \
         and nobody has edited it. {WHAT_A_SIGNATURE_DOES_NOT_SHOW}"
    ));
    print(&(printable(&lines.join("\n")) + "\n"))?;
    Ok(Outcome::Done)
}

impl Bundle {
    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Keygen { output } => keygen(&output),
            Self::Create(create) => {
                super::with_app(global, async |app| create.run(app).await).await
            }
            Self::Verify { file, public_key } => verify(&file, public_key.as_deref()),
        }
    }
}
