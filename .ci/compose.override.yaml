# What docker/compose.yaml needs on an engine with no bridge network and no registry.
x-on-host: &on-host
  network_mode: host
  extra_hosts: [postgres:127.0.0.1]
  environment:
    HOST: 127.0.0.1
    PORT: ${WEB_PORT}

services:
  web:
    <<: *on-host
    ports: !reset []
  register:
    <<: *on-host
    ports: !reset []
  worker: *on-host
  # The machine's own PostgreSQL stands in for the official image, and reads the same variables.
  postgres:
    image: debian:bookworm-slim
    network_mode: host
    volumes: [/usr:/usr:ro]
    environment:
      PGPORT: ${PGPORT}
      PGDATA: /var/lib/postgresql/data
    stop_signal: SIGINT
    healthcheck:
      test: [CMD, sh, -c, '"$$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)/pg_isready" -h 127.0.0.1']
    command:
      - bash
      - -ec
      - |
        cd "$$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)"
        chown nobody "$$PGDATA"
        as_nobody='setpriv --reuid nobody --regid nogroup --clear-groups'
        if [ ! -e "$$PGDATA/PG_VERSION" ]; then
          echo "$$POSTGRES_PASSWORD" >/tmp/password
          $$as_nobody ./initdb --no-sync -E UTF8 -A scram-sha-256 -U "$$POSTGRES_USER" --pwfile /tmp/password
          echo "CREATE DATABASE $$POSTGRES_USER" | $$as_nobody ./postgres --single postgres
        fi
        exec $$as_nobody ./postgres -h 127.0.0.1 -k '' -c fsync=off
