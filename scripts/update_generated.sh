#!/bin/sh
# Writes docs/schemas/ from the types, docs/reference.md from the help, and the console from its source.
set -eu
cd "$(dirname "$0")/.."
cargo build --quiet
for name in $(target/debug/probative schema); do
    target/debug/probative schema "$name" > "docs/schemas/$name.json"
done
target/debug/probative manual > docs/reference.md
npm run build
