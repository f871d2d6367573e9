#!/bin/sh
# Writes docs/schemas/ from the types.
set -eu
cd "$(dirname "$0")/.."
cargo build --quiet
for name in $(target/debug/probative schema); do
    target/debug/probative schema "$name" > "docs/schemas/$name.json"
done
