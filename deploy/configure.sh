#!/usr/bin/env bash
# Write the settings of compose.yaml, with new secrets, to .env beside it. install.sh calls this.
set -euo pipefail
cd "$(dirname "$0")"

domain="${1:-}"
if [ $# != 1 ] || [[ ! "$domain" =~ ^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$ ]]; then
  echo "Usage: $0 DOMAIN, a bare name such as ghost.example.com" >&2
  exit 2
fi
if [ -e .env ]; then
  echo "$PWD/.env exists, and holds the database's password: edit it instead." >&2
  exit 2
fi

secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

umask 077
cat >.env <<END
# Any setting may go here. After a change: bazaarghost up, or docker compose up -d
# Put a value that holds a dollar sign in single quotes.
TWITCH_CLIENT_ID=
TWITCH_CLIENT_SECRET=
# A Discord or Slack webhook.
BAZAARGHOST_ALERT_WEBHOOK_URL=
# An email address or a link, shown on the site.
BAZAARGHOST_CONTACT=
# For the Discord bot: docs/notify.md
DISCORD_APPLICATION_ID=
DISCORD_PUBLIC_KEY=
DISCORD_BOT_TOKEN=

BAZAARGHOST_DOMAIN=$domain
BAZAARGHOST_SITE_URL=https://$domain
TWITCH_EVENTSUB_CALLBACK=https://$domain/eventsub
TWITCH_EVENTSUB_SECRET=$(secret)
BAZAARGHOST_CONSOLE_PASSWORD=$(secret)
# Postgres takes this once, when it first starts.
BAZAARGHOST_POSTGRES_PASSWORD=$(secret)
END
echo "Wrote $PWD/.env. Fill in TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET."
