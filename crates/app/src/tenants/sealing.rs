//! Encrypts registered entries for the store.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use probative_core::{Error, Result, digest};
use probative_net::Secret;
use sha2::{Digest, Sha256};

use crate::operator::ServerSettings;

const KEY_VARIABLE: &str = "PROBATIVE_SECRET_KEY";
const SHORTEST_KEY: usize = 32;
/// The first byte of what is sealed. The nonce and the ciphertext follow it.
const VERSION: u8 = 1;
const NONCE_BYTES: usize = 24;

/// The key in the operator's file, or else in the environment.
fn secret_key(server: &ServerSettings) -> Result<Secret> {
    let Some(path) = &server.secret_key_file else {
        let purpose = "the key that encrypts registered connectors and agents";
        return Secret::from_env(KEY_VARIABLE, purpose);
    };
    // The path is the operator's, and a tenant sees this error.
    let text = std::fs::read_to_string(path).map_err(|error| {
        let fault = "the operator's server.secret_key_file could not be read";
        Error::unavailable(format!("{fault}: {}", error.kind()))
    })?;
    Ok(Secret::new(text.trim().to_owned()))
}

fn cipher(server: &ServerSettings) -> Result<XChaCha20Poly1305> {
    let key = secret_key(server)?;
    if key.expose().len() < SHORTEST_KEY {
        return Err(Error::input(format!(
            "the key in {KEY_VARIABLE} or server.secret_key_file must be at least {SHORTEST_KEY} random characters"
        )));
    }
    Ok(XChaCha20Poly1305::new(&Sha256::digest(key.expose())))
}

/// A digest against which nobody without the key can test a guess.
pub(super) fn keyed_digest(parts: &[&str], server: &ServerSettings) -> Result<String> {
    Ok(digest(&[secret_key(server)?.expose(), &digest(parts)]))
}

/// Encrypts an entry. Its `place` is bound in, so that it cannot be moved to another tenant or name.
pub(super) fn seal(plain: &[u8], place: &str, server: &ServerSettings) -> Result<Vec<u8>> {
    let mut nonce = [0; NONCE_BYTES];
    getrandom::fill(&mut nonce)
        .map_err(|error| Error::unavailable(format!("no randomness: {error}")))?;
    let payload = Payload {
        msg: plain,
        aad: place.as_bytes(),
    };
    let ciphertext = cipher(server)?
        .encrypt(&nonce.into(), payload)
        .map_err(|_| Error::unavailable("it could not be encrypted"))?;
    let mut sealed = vec![VERSION];
    sealed.extend(nonce);
    sealed.extend(ciphertext);
    Ok(sealed)
}

pub(super) fn unseal(sealed: &[u8], place: &str, server: &ServerSettings) -> Result<Vec<u8>> {
    let cipher = cipher(server)?;
    let wrong_key = || Error::unavailable(format!("it was encrypted under another {KEY_VARIABLE}"));
    let rest = sealed.strip_prefix(&[VERSION]).ok_or_else(wrong_key)?;
    let (nonce, ciphertext) = rest
        .split_first_chunk::<NONCE_BYTES>()
        .ok_or_else(wrong_key)?;
    let payload = Payload {
        msg: ciphertext,
        aad: place.as_bytes(),
    };
    cipher
        .decrypt(&(*nonce).into(), payload)
        .map_err(|_| wrong_key())
}
