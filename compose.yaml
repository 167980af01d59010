# Headwater with a Postgres of its own. docs/running.md has the steps.
name: headwater

services:
  headwater:
    build: .
    environment:
      HEADWATER_DATABASE_URL: postgresql://headwater@postgres:5432/headwater
      # Apart from the URL, so that the password needs no escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD=... in a file named .env beside compose.yaml}
    ports:
      - ${PUBLISH_ON:-127.0.0.1:8750}:8750
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Time to finish the requests under way.
    stop_grace_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17
    command: [postgres, -c, jit=off, -c, max_wal_size=2GB, -c, max_connections=200]
    environment:
      POSTGRES_USER: headwater
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the temporary server of the first start answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=headwater]
      interval: 2s
      timeout: 3s
      retries: 30
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  postgres:
