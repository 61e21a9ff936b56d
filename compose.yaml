# `acerto serve` on the suites in ./suites, with results in PostgreSQL. See docs/install.md.
services:
  acerto:
    build: .
    ports: ["127.0.0.1:8765:8765"]
    # The workbench edits the suites, so it runs as their owner.
    user: "${SUITES_OWNER:-1000:1000}"
    volumes: ["${SUITES:-./suites}:/suites"]
    environment:
      ACERTO_TOKEN: ${ACERTO_TOKEN:?choose the token that the pages ask for}
      ACERTO_STORE: postgresql://acerto@postgres/acerto
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: acerto
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["results:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, acerto]
      interval: 5s
    restart: unless-stopped

volumes:
  results:
