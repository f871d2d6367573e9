#!/bin/sh
# Fails unless the console that the binary embeds is what its source builds, and is small.
set -eu
cd "$(dirname "$0")/.."
most_bytes=400000
rebuilt="$(mktemp -d)"
trap 'rm -rf "$rebuilt"' EXIT

npm run --silent build -- --outDir "$rebuilt" --logLevel warn
if ! diff --brief --recursive "$rebuilt" crates/server/console; then
    echo "The committed console is out of date. Run: npm run build" >&2
    exit 1
fi
bytes="$(gzip --stdout "$rebuilt"/* | wc -c)"
echo "The console is $bytes bytes compressed, and may be $most_bytes."
[ "$bytes" -le "$most_bytes" ]
