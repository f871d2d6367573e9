"""Verifies a bundle without Probative. Needs the packages rfc8785 and cryptography.

python3 verify_bundle.py BUNDLE KEY.pub
PROBATIVE_SIGNING_KEY=... python3 verify_bundle.py BUNDLE
"""

import hashlib
import hmac
import json
import os
import sys
from pathlib import Path
from typing import Any

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        sys.exit("not verified: a key stands twice")
    return dict(pairs)


def is_signed(signed: bytes, signature: bytes, public_key: Path | None) -> bool:
    if public_key is None:
        return hmac.compare_digest(hmac.digest(os.environb[b"PROBATIVE_SIGNING_KEY"], signed, "sha256"), signature)
    key = load_pem_public_key(public_key.read_bytes())
    if not isinstance(key, Ed25519PublicKey):
        return False
    try:
        key.verify(signature, signed)
    except InvalidSignature:
        return False
    return True


def main(path: Path, public_key: Path | None = None) -> None:
    bundle = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    signed, integrity = rfc8785.dumps(bundle["payload"]), bundle["integrity"]
    is_whole = hashlib.sha256(signed).hexdigest() == integrity["payload_sha256"]
    if not is_whole or not is_signed(signed, bytes.fromhex(integrity["signature"]), public_key):
        sys.exit("not verified")
    print("verified")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
