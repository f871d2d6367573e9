# The server, PostgreSQL, Temporal and two workers on one machine. Temporal here is its development server.
# Set the three variables below, put probative.yaml beside this file, and then:
#
#   docker compose up --build --detach
#   docker compose run --rm server keys create --tenant default --scope reports:read --scope connectors:write
name: probative

x-probative: &probative
  image: probative
  build: { context: .., dockerfile: packaging/Dockerfile }
  restart: unless-stopped
  environment:
    PROBATIVE_STORE: postgres://probative_server@postgres/probative
    PGPASSWORD: ${SERVER_PASSWORD:?}
    PROBATIVE_SECRET_KEY: ${PROBATIVE_SECRET_KEY:?}
  volumes: ["./probative.yaml:/home/probative/probative.yaml:ro"]
  depends_on:
    migrate: { condition: service_completed_successfully }
    temporal: { condition: service_started }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_DB: probative
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      SERVER_PASSWORD: ${SERVER_PASSWORD:?}
    configs: [{ source: roles, target: /docker-entrypoint-initdb.d/roles.sql }]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      { test: [CMD, pg_isready, --host, 127.0.0.1], interval: 2s, retries: 30 }
  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: server start-dev --ip 0.0.0.0 --headless --db-filename /home/temporal/temporal.db
    volumes: ["temporal:/home/temporal"]
  migrate:
    <<: *probative
    restart: "no"
    command: store migrate
    environment:
      PROBATIVE_STORE: postgres://postgres@postgres/probative
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
    depends_on:
      postgres: { condition: service_healthy }
  server:
    <<: *probative
    command: serve --listen 0.0.0.0:8470 --temporal temporal:7233
    ports: ["127.0.0.1:8470:8470"]
  worker:
    <<: *probative
    command: worker --temporal temporal:7233
    deploy: { replicas: 2 }

configs:
  roles:
    content: |
      \getenv password SERVER_PASSWORD
      CREATE ROLE probative_server LOGIN PASSWORD :'password';
      ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO probative_server;

volumes: { postgres: {}, temporal: {} }
