# docker build --file packaging/Dockerfile --tag probative .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package probative

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git bubblewrap strace \
    && rm -r /var/lib/apt/lists \
    && useradd --create-home probative
COPY --from=build /src/target/release/probative /usr/local/bin/
USER probative
WORKDIR /home/probative
ENTRYPOINT ["probative"]
