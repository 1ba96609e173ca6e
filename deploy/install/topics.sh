# shellcheck shell=bash disable=SC2154
# For install.sh: what it asks. Each topic has `ask_TOPIC` and `check_TOPIC`, and nothing is saved that fails its check.

# The first key is the one that a topic cannot do without.
declare -A TOPIC_KEYS=(
  [domain]="BAZAARGHOST_DOMAIN"
  [twitch]="TWITCH_CLIENT_ID|TWITCH_CLIENT_SECRET"
  [contact]="BAZAARGHOST_CONTACT"
  [backups]="BAZAARGHOST_BACKUP_REMOTE|RCLONE_.*"
  [alerts]="BAZAARGHOST_ALERT_WEBHOOK_URL"
  [discord]="DISCORD_BOT_TOKEN|DISCORD_APPLICATION_ID|DISCORD_PUBLIC_KEY"
  [supabase]="SUPABASE_URL|SUPABASE_.*"
)
declare -A changed=()

topic_of() {
  local topic
  for topic in "${!TOPIC_KEYS[@]}"; do
    if [[ "$1" =~ ^(${TOPIC_KEYS[$topic]})$ ]]; then
      echo "$topic"
      return
    fi
  done
  echo other
}

# Before anything is installed.
refuse_unanswerable() {
  local topic key missing=()
  ! can_ask || return 0
  for topic in "${!TOPIC_KEYS[@]}"; do
    key="${TOPIC_KEYS[$topic]%%|*}"
    if has "$topic" && [ -z "$(setting "$key")" ]; then missing+=("$key"); fi
  done
  [ -n "$(setting TWITCH_CLIENT_SECRET)" ] || missing+=(TWITCH_CLIENT_SECRET)
  [ ${#missing[@]} = 0 ] || fail "There is no terminal to ask at, so set these in the environment: ${missing[*]}"
}

# Supabase is not among these, as search would be left empty.
wants_off() {
  local answer key
  [[ "$1" =~ ^(backups|alerts|discord)$ && -n "$(saved "${TOPIC_KEYS[$1]%%|*}")" ]] || return 1
  read -r -p "You have set up $1. Type off to switch that off, or just Enter to change it: " answer
  [ "${answer,,}" = off ] || return 1
  # rclone's keys stay, for reading the backups that are there.
  for key in $(tr '|' '\n' <<<"${TOPIC_KEYS[$1]}" | grep -v ^RCLONE); do new["$key"]=""; done
}

# Take a topic's values from the environment, or ask for them, until they pass.
settle() {
  local topic="$1" key
  for key in "${!given[@]}"; do
    [ "$(topic_of "$key")" != "$topic" ] || new["$key"]="${given[$key]}"
  done
  if [ ${#new[@]} = 0 ]; then
    has "$topic" && can_ask || return 0
    if wants_off "$topic"; then
      save # Not inside the condition, where a failed write would not stop it.
      return
    fi
    "ask_$topic"
  fi
  until "check_$topic"; do
    if ! can_ask || [ "$topic" = other ]; then fail "That was not saved: ${!new[*]}"; fi
    echo "Try again, or leave with Ctrl-C."
    "ask_$topic"
  done
  changed["$topic"]=1
  save
}

# passes CHECK ARGUMENT...: whether `doctor` finds the settings valid and that one check ok.
passes() {
  local findings complaints
  findings="$(ghost doctor --json "${@:2}" 2>/dev/null)" || true
  if [ -z "$findings" ]; then
    ghost doctor "${@:2}" # This time it shows what kept it from running.
    return 1
  fi
  complaints="$(jq --raw-output --arg check "$1" '
    map(select((.name == "Settings" or .name == $check) and .status != "ok"))[0] // empty | "\(.found) \(.remedy // "")"
  ' <<<"$findings")" || return 1
  echo "${complaints:-$1: ok.}"
  [ -z "$complaints" ]
}

check_other() { passes Spelling --only machine; }

ask_domain() {
  say "The site's domain"
  echo "Where you bought it, add an A record with this VM's public address, and an AAAA record if it has IPv6."
  ask BAZAARGHOST_DOMAIN "Domain, such as ghost.example.com"
}

check_domain() {
  local old domain addresses key
  old="$(saved BAZAARGHOST_DOMAIN)"
  domain="$(setting BAZAARGHOST_DOMAIN | tr '[:upper:]' '[:lower:]' | sed -E 's|^https?://||; s|\.?/*$||')"
  if [[ ! "$domain" =~ ^([a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]*$ ]]; then
    echo "That is not a domain, such as ghost.example.com."
    return 1
  fi
  if ! addresses="$(getent ahosts "$domain" | cut -d' ' -f1 | sort -u)"; then
    echo "$domain has no address. A new record can take some minutes to be seen."
    return 1
  fi
  if ! grep --quiet --fixed-strings --word-regexp "$addresses" <<<"$(hostname -I)"; then
    warn "$domain points at ${addresses//$'\n'/, }. Your provider must pass that on to this VM, which the last check will show."
  fi
  new[BAZAARGHOST_DOMAIN]="$domain"
  [ -f .env ] || ./configure.sh "$domain" >/dev/null || exit
  for key in BAZAARGHOST_SITE_URL TWITCH_EVENTSUB_CALLBACK; do
    if [[ "$(setting "$key")" =~ ^https://"$old"(/.*)?$ ]]; then new["$key"]="https://$domain${BASH_REMATCH[1]}"; fi
  done
}

explain_twitch() {
  cat <<END
At https://dev.twitch.tv/console/apps, choose "Register Your Application". Your account needs two-factor authentication.
Give it any name, the redirect URL http://localhost, and the client type "Confidential".
"Manage" then shows its Client ID, and "New Secret" makes its secret. Use it for this installation alone.
END
}

ask_twitch() {
  say "Twitch"
  explain_twitch
  ask TWITCH_CLIENT_ID "Client ID"
  ask TWITCH_CLIENT_SECRET "Client secret" secret
}

check_twitch() { passes "Twitch OAuth" --only twitch; }

ask_contact() {
  say "How players and streamers reach you"
  ask BAZAARGHOST_CONTACT "An email address or a link, shown on the site (you may leave it out)"
}

check_contact() { passes Settings --only lake; }

ask_backups() {
  local store=RCLONE_CONFIG_OFFSITE present
  say "Off-site backups"
  cat <<END
At any S3 provider, such as Backblaze B2 or Cloudflare R2, make a private bucket and a key that may read, write and
delete in it. Keep these answers somewhere else too: a new VM needs them. docs/backups.md covers other kinds of store.
END
  ask "${store}_ENDPOINT" "Endpoint, such as https://s3.us-west-004.backblazeb2.com"
  ask "${store}_REGION" "Region (leave it out unless your provider names one)"
  ask "${store}_ACCESS_KEY_ID" "Access key id"
  ask "${store}_SECRET_ACCESS_KEY" "Secret access key" secret
  present="$(setting BAZAARGHOST_BACKUP_REMOTE)"
  if [[ "$present" == offsite:* ]]; then new[BAZAARGHOST_BACKUP_REMOTE]="${present#offsite:}"; else new[BAZAARGHOST_BACKUP_REMOTE]=""; fi
  ask BAZAARGHOST_BACKUP_REMOTE "Bucket, or bucket/folder"
  new[BAZAARGHOST_BACKUP_REMOTE]="offsite:${new[BAZAARGHOST_BACKUP_REMOTE]#s3://}"
  # rclone would otherwise make a mistyped bucket, and fail with a key that is limited to one.
  new+=(["${store}_TYPE"]=s3 ["${store}_PROVIDER"]=Other ["${store}_NO_CHECK_BUCKET"]=true)
}

check_backups() { passes "Off-site backups" --only backups; }

ask_alerts() {
  say "Alerts"
  echo "In Discord: a channel's settings, Integrations, Webhooks, New Webhook, Copy Webhook URL."
  echo "In Slack: https://api.slack.com/apps, an app of yours, Incoming Webhooks. A test message will be posted."
  ask BAZAARGHOST_ALERT_WEBHOOK_URL "Webhook URL" secret
}

check_alerts() { passes "Alert webhook" --only alerts --test-alert; }

ask_discord() {
  say "The Discord bot"
  echo 'At https://discord.com/developers/applications, choose "New Application".'
  ask DISCORD_APPLICATION_ID "Application ID, under General Information"
  ask DISCORD_PUBLIC_KEY "Public Key, on the same page"
  ask DISCORD_BOT_TOKEN "Token, under Bot, Reset Token" secret
}

check_discord() { passes "Discord application" --only discord; }

ask_supabase() {
  say "Supabase"
  echo "At https://supabase.com/dashboard, make a project. Its Connect button and its API Keys settings have these."
  ask SUPABASE_URL "Project URL, such as https://abc.supabase.co"
  ask SUPABASE_PUBLISHABLE_KEY "Publishable key"
  ask SUPABASE_SERVICE_ROLE_KEY "Secret key" secret
  ask SUPABASE_DB_URL "The session pooler's connection string, with your database password in it" secret
}

check_supabase() {
  ghost db migrate && passes "Supabase secret key" --only databases && passes "Supabase publishable key" --only databases
}

# What needs the site to be running. If one of these fails, the last check still says how things stand.
follow_up() {
  if [ -n "${changed[supabase]:-}" ]; then ghost publish --rebuild || warn "Run \`bazaarghost publish --rebuild\` again."; fi
  [ -z "$(saved DISCORD_BOT_TOKEN)" ] || ghost discord register || warn "Run \`bazaarghost discord register\` again."
  if [ -n "$(saved DISCORD_BOT_TOKEN)" ] && [ -n "${changed[discord]:-}${changed[domain]:-}" ]; then
    echo "Under your Discord application's General Information, save this Interactions Endpoint URL:"
    echo "  https://$(saved BAZAARGHOST_DOMAIN)/discord"
    ! can_ask || read -r -p "Then press Enter. "
  fi
  if has restore || [ -n "${changed[backups]:-}" ]; then
    ghost backup --daily || warn "Run \`bazaarghost backup --daily\` again."
  fi
}
