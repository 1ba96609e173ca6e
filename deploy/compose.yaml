# Bazaar Ghost on one VM. ./install.sh sets it up. Changes of your own go in compose.override.yaml.
name: bazaarghost

x-service: &service
  restart: unless-stopped
  stop_grace_period: 60s
  logging:
    driver: json-file
    options: { max-size: 10m }

services:
  postgres:
    <<: *service
    image: postgres:15-bookworm
    environment:
      POSTGRES_DB: bazaarghost
      POSTGRES_USER: bazaarghost
      POSTGRES_PASSWORD: ${BAZAARGHOST_POSTGRES_PASSWORD:?run ./install.sh first}
    shm_size: 256m
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [back]
    healthcheck:
      # Over TCP, which the server that only initialises the database does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bazaarghost]
      interval: 5s
      retries: 20

  # The daemon, the Dagster UI, the server, the console and the workers. They share file locks, so one container.
  pipeline:
    <<: *service
    image: ${BAZAARGHOST_PIPELINE_IMAGE:-localhost/bazaarghost-pipeline}
    build:
      context: ..
      target: pipeline
      args: { YT_DLP_AS_OF: "${YT_DLP_AS_OF:-}" }
    # Only ./bazaarghost and ./install.sh set this, for a command that runs beside the pipeline.
    pid: ${SHARED_PROCESSES:-}
    env_file: [.env]
    environment:
      BAZAARGHOST_DATABASE_URL: postgresql://bazaarghost:${BAZAARGHOST_POSTGRES_PASSWORD:-}@postgres/bazaarghost
      BAZAARGHOST_BACKUP_FOLDER: /backups
      BAZAARGHOST_HOST: 0.0.0.0
      # The site's port is not published, so its callers are Caddy, which replaces a visitor's own X-Forwarded-For.
      BAZAARGHOST_TRUSTED_PROXIES: "*"
      BAZAARGHOST_PORT: 8000
      BAZAARGHOST_UI_HOST: 0.0.0.0
      BAZAARGHOST_UI_PORT: 3000
      BAZAARGHOST_CONSOLE_HOST: 0.0.0.0
      BAZAARGHOST_CONSOLE_PORT: 8001
      BAZAARGHOST_CONSOLE_PASSWORD: ${BAZAARGHOST_CONSOLE_PASSWORD:?run ./install.sh first}
    # The Dagster UI has no password, and Docker's published ports bypass ufw: keep these on 127.0.0.1.
    ports: ["127.0.0.1:3000:3000", "127.0.0.1:8001:8001"]
    volumes: [home:/data, backups:/backups]
    networks: [public, back]
    depends_on:
      postgres: { condition: service_healthy }
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    healthcheck:
      test: python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"
      interval: 15s
      start_period: 180s

  proxy:
    <<: *service
    image: caddy:2
    environment:
      BAZAARGHOST_DOMAIN: ${BAZAARGHOST_DOMAIN:?run ./install.sh first}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    networks: [public]

  # docker compose --profile metabase up -d
  metabase:
    <<: *service
    profiles: [metabase]
    image: metabase/metabase
    environment:
      MB_DB_FILE: /metabase-data/metabase.db
      MB_ANON_TRACKING_ENABLED: "false"
    ports: ["127.0.0.1:3001:3000"]
    volumes: [metabase:/metabase-data]
    networks: [back]

networks:
  # With IPv4 alone, Docker would pass every IPv6 visitor on from one address of its own.
  public:
    enable_ipv6: ${NETWORK_HAS_IPV6:-true}
    ipam:
      config: [{ subnet: "fd7b:a2aa:6057::/64" }]
  back:

volumes:
  postgres:
  home:
  backups:
  certificates:
  metabase:
