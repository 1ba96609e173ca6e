#!/usr/bin/env bash
# Take a Debian or Ubuntu VM to a public site, and later change or upgrade it. docs/deploy.md is its manual.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")"
source install/settings.sh
source install/docker.sh
source install/topics.sh

COMMAND=/usr/local/bin/bazaarghost
IN_USE=localhost/bazaarghost-pipeline:in-use
PREVIOUS=localhost/bazaarghost-pipeline:previous
CHOICES="\
  backups    copy the daily backups to an S3 bucket
  alerts     hear in Discord or Slack when something breaks
  discord    a bot that tells players of their fights
  supabase   move the search database to Supabase
  domain, twitch, contact    answer that again
  upgrade    fetch the newest release, and run it
  yt-dlp     update yt-dlp, when YouTube stops working
  restore    on a new VM: come back from the newest off-site backup"

declare -A chosen
has() { [ -n "${chosen[$1]:-}" ]; }

choose() {
  local word
  for word in "$@"; do
    case "$word" in
      backups | alerts | discord | supabase | domain | twitch | contact | upgrade | yt-dlp | restore | --no-backup)
        chosen["$word"]=1
        ;;
      *)
        printf 'Usage: sudo %s [CHOICE...] [--no-backup]\n\n%s\n' "$0" "$CHOICES" >&2
        [[ "$word" =~ ^(-h|--help)$ ]] && exit 0 || exit 2
        ;;
    esac
  done
}

offer_choices() {
  local words
  printf 'Bazaar Ghost is set up for %s. What would you like?\n\n%s\n\n' "$(saved BAZAARGHOST_DOMAIN)" "$CHOICES"
  read -r -a words -p "Type any of these words, or just Enter to start it and check it: "
  choose "${words[@]}"
}

# The rest is then done by the new release's script.
fetch_release() {
  say "Fetching the newest release"
  runuser -u "$(stat -c %U ..)" -- git pull --ff-only ||
    fail "git could not update this clone, so nothing was changed. Settings belong in .env and compose.override.yaml."
  IS_RELEASE_FETCHED=1 exec ./install.sh "${!chosen[@]}"
}

image() { setting BAZAARGHOST_PIPELINE_IMAGE localhost/bazaarghost-pipeline; }
layers() { docker image inspect --format '{{.RootFS.Layers}}' "$1" 2>/dev/null; }

# A build takes the image's name away, so the release that the data belongs to gets one of its own.
note_release_in_use() {
  local container
  container="$(compose ps --all --quiet pipeline)"
  if [ -n "$container" ]; then
    docker tag "$(docker inspect --format '{{.Image}}' "$container")" "$IN_USE"
  elif [ ! -L "$COMMAND" ] && docker volume inspect bazaarghost_home >/dev/null 2>&1; then
    docker tag "$(image)" "$IN_USE" 2>/dev/null || true # It was set up by hand, and then taken down.
  fi
}

get_images() {
  ! has upgrade || compose pull --quiet --ignore-pull-failures postgres proxy
  if [ -n "$(setting BAZAARGHOST_PIPELINE_IMAGE)" ]; then
    ! has yt-dlp || fail "A published image has its yt-dlp built in. Delete BAZAARGHOST_PIPELINE_IMAGE from .env first."
    say "Fetching $(image)"
    if has upgrade || ! layers "$(image)" >/dev/null; then compose pull pipeline; fi
    return
  fi
  say "Building the image. The first time, that takes some minutes"
  ! has yt-dlp || new[YT_DLP_AS_OF]="$(date -u +%FT%T)"
  # An upgrade also takes Debian's fixes to the base image, if its registry answers.
  { has upgrade && compose build --quiet --pull pipeline 2>/dev/null; } || compose build --quiet pipeline ||
    fail "The image was not built, and what was running still is. \`docker compose build\` in $PWD shows more."
  save
}

stop_pipeline() {
  if [ -n "$(running_pipeline)" ]; then
    # Whatever fails from here on, the site comes back.
    trap 'compose start pipeline' EXIT
    compose stop pipeline
  fi
}

# Postgres takes its password only once, so without this a lost .env would lock the pipeline out.
start_postgres() {
  compose --progress quiet up --detach --wait postgres
  compose exec -T postgres psql --quiet --username bazaarghost --set ON_ERROR_STOP=1 <<'END'
\getenv password POSTGRES_PASSWORD
alter role bazaarghost password :'password';
END
}

# A digest of the packages that decide how a home is stored.
storing_code() {
  docker run --rm --network none --entrypoint sh "$1" -c \
    'cd /opt/venv/lib/python3*/site-packages && sha256sum bazaar*/RECORD dagster-*/RECORD deltalake-*/RECORD'
}

is_only_yt_dlp_new() {
  local code
  has yt-dlp && code="$(storing_code "$IN_USE")" && [ "$code" = "$(storing_code "$(image)")" ]
}

# The home migrates on first use, and no earlier release can read it then.
retire_old_release() {
  local old former
  old="$(layers "$IN_USE")" && [ "$old" != "$(layers "$(image)")" ] || return 0
  say "Upgrading"
  stop_pipeline
  if is_only_yt_dlp_new; then
    former="$(docker image ls --quiet "$IN_USE")" # So the way back from the last real upgrade stays.
  else
    if ! has --no-backup; then
      (new[BAZAARGHOST_PIPELINE_IMAGE]="$IN_USE" && ghost backup /backups/before-upgrade.zip --overwrite) ||
        fail "No backup could be made, so nothing is upgraded. Mend that, or pass --no-backup."
    fi
    former="$(docker image ls --quiet "$PREVIOUS")"
    docker tag "$IN_USE" "$PREVIOUS"
  fi
  docker tag "$(image)" "$IN_USE"
  trap - EXIT
  compose --progress quiet rm --force --stop pipeline
  trap 'compose up --detach --no-build' EXIT
  chosen[upgrade]=1
  # Each release takes about 2 GB.
  [ -z "$former" ] || docker image rm "$former" >/dev/null 2>&1 || true
  docker builder prune --force --filter until=168h >/dev/null 2>&1 || true
}

restore() {
  say "Restoring the newest off-site backup"
  stop_pipeline
  ghost restore --remote || fail "The restore did not finish; the line above says how far it came. To choose a backup, or to replace what this VM holds:
  bazaarghost restore --list
  bazaarghost down && bazaarghost restore --remote NAME --overwrite
Then run this again, without the word restore."
}

start() {
  local domain
  say "Starting"
  trap - EXIT
  compose up --detach --wait --no-build || {
    compose logs --tail 15 pipeline proxy
    fail "It did not start. The lines above say why. Run this again once that is mended."
  }
  docker tag "$(image)" "$IN_USE"
  # Caddy reads its file only as it starts.
  ! has upgrade || compose restart proxy
  domain="$(saved BAZAARGHOST_DOMAIN)"
  curl --silent --fail --insecure --output /dev/null --retry 30 --retry-delay 2 --retry-all-errors --max-time 10 \
    --noproxy '*' --resolve "$domain:443:127.0.0.1" "https://$domain/healthz" || {
    compose logs --tail 5 proxy
    warn "There is no certificate yet. $domain must point here, and ports 80 and 443 be open in your provider's firewall."
  }
}

finish() {
  local status=0 domain
  domain="$(saved BAZAARGHOST_DOMAIN)"
  say "Checking everything"
  ghost doctor || status=$?
  cat <<END

The site:     https://$domain
The console:  ssh -N -L 8001:127.0.0.1:8001 -L 3000:127.0.0.1:3000 ${SUDO_USER:-root}@$domain, then http://localhost:8001
Its password: sudo grep CONSOLE_PASSWORD $PWD/.env
To fill it:   bazaarghost streamers vet SOME_STREAMER
For backups off this VM, alerts, Discord, Supabase or an upgrade, run this script again.
END
  [ "$status" = 0 ] || fail "A check failed: see FAILED above. \`bazaarghost doctor\` checks again."
}

main() {
  choose "$@"
  [ "$(id -u)" = 0 ] || fail "Run this as root: sudo $0 $*"
  command -v apt-get >/dev/null || fail "This needs Debian or Ubuntu. docs/deploy.md has the steps for other systems."
  export HOME=/root # Docker keeps files there, and `sudo -E` leaves it the operator's.
  read_environment
  if [ $# = 0 ] && [ ${#given[@]} = 0 ] && can_ask && [ -n "$(saved TWITCH_CLIENT_ID)" ]; then offer_choices; fi
  if has upgrade && [ -z "${IS_RELEASE_FETCHED:-}" ]; then
    export_given
    fetch_release
  fi
  has restore && [ -z "$(saved BAZAARGHOST_BACKUP_REMOTE)" ] && chosen[backups]=1
  [ -n "$(saved TWITCH_CLIENT_ID)" ] || chosen[twitch]=1
  if [ -z "$(saved BAZAARGHOST_DOMAIN)" ]; then
    chosen[domain]=1
    ! can_ask || chosen[contact]=1
    warn_of_small_machine
  fi
  refuse_unanswerable

  settle domain
  set_up_docker
  note_release_in_use
  ln --symbolic --force "$PWD/bazaarghost" "$COMMAND"
  if [ -z "$(setting TWITCH_CLIENT_ID)" ]; then
    say "While the image builds, get the next answers"
    explain_twitch
  fi
  get_images
  for topic in other twitch contact backups alerts discord; do settle "$topic"; done

  start_postgres
  retire_old_release
  settle supabase
  [ -z "$(saved SUPABASE_DB_URL)" ] || ghost db migrate || warn "Supabase was not migrated."
  ! has restore || restore
  start
  follow_up
  finish
}

# On one line, as git may replace this file while it runs.
main "$@"; exit
