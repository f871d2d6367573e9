//! Ed25519 keys as PEM files, or a shared secret for HMAC-SHA256. There is no default key.

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signature, Signer};
use hmac::{Hmac, KeyInit, Mac};
use probative_core::{Error, Result};
use sha2::Sha256;

const ED25519: &str = "Ed25519";
const HMAC: &str = "HMAC-SHA256";

pub enum SigningKey {
    Private(Box<ed25519_dalek::SigningKey>),
    Shared(String),
}

pub enum VerifyingKey {
    Public(ed25519_dalek::VerifyingKey),
    Shared(String),
}

/// A new private key and its public key, as PEM.
pub fn generate_keys() -> Result<(String, String)> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::unavailable(format!("no key could be made: {error}"))
    };
    let mut secret_key = [0; 32];
    getrandom::fill(&mut secret_key).map_err(|error| failed(&error))?;
    let public = ed25519_dalek::SigningKey::from_bytes(&secret_key)
        .verifying_key()
        .to_public_key_pem(LineEnding::LF);
    // The public half is left out, since OpenSSL does not read it in a private key's file.
    let private = KeypairBytes {
        secret_key,
        public_key: None,
    }
    .to_pkcs8_pem(LineEnding::LF);
    Ok((
        private.map_err(|error| failed(&error))?.to_string(),
        public.map_err(|error| failed(&error))?,
    ))
}

fn mac(secret: &str, bytes: &[u8]) -> Result<Hmac<Sha256>> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .map_err(|error| Error::input(error.to_string()))?;
    Ok(mac.chain_update(bytes))
}

impl SigningKey {
    pub fn from_pem(pem: &str) -> Result<Self> {
        let key = ed25519_dalek::SigningKey::from_pkcs8_pem(pem.trim());
        key.map(|key| Self::Private(Box::new(key))).map_err(|_| {
            Error::input(
                "it is not an Ed25519 private key; make one with `probative bundle keygen`",
            )
        })
    }

    pub(crate) fn algorithm(&self) -> &'static str {
        match self {
            Self::Private(_) => ED25519,
            Self::Shared(_) => HMAC,
        }
    }

    /// The signature, in hexadecimal.
    pub(crate) fn sign(&self, bytes: &[u8]) -> Result<String> {
        Ok(match self {
            Self::Private(key) => hex::encode(key.sign(bytes).to_bytes()),
            Self::Shared(secret) => hex::encode(mac(secret, bytes)?.finalize().into_bytes()),
        })
    }
}

impl VerifyingKey {
    pub fn from_pem(pem: &str) -> Result<Self> {
        let key = ed25519_dalek::VerifyingKey::from_public_key_pem(pem.trim());
        key.map(Self::Public).map_err(|_| {
            Error::input("it is not an Ed25519 public key; give the file that ends in .pub")
        })
    }

    pub fn algorithm(&self) -> &'static str {
        match self {
            Self::Public(_) => ED25519,
            Self::Shared(_) => HMAC,
        }
    }

    pub(crate) fn verifies(&self, bytes: &[u8], signature: &str) -> bool {
        let Ok(signature) = hex::decode(signature) else {
            return false;
        };
        match self {
            Self::Public(key) => Signature::from_slice(&signature)
                .is_ok_and(|signature| key.verify_strict(bytes, &signature).is_ok()),
            Self::Shared(secret) => {
                mac(secret, bytes).is_ok_and(|mac| mac.verify_slice(&signature).is_ok())
            }
        }
    }
}
