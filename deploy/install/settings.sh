# shellcheck shell=bash
# For install.sh: talking to the operator, and the settings in .env.
# A value may be a secret. It passes only through the shell's own commands and the environment, never an argument.

declare -A given=() # by the environment, where that differs from .env
declare -A new=()   # being checked, and not saved yet

say() { printf '\n== %s\n' "$*"; }
warn() { printf 'Note: %s\n' "$*" >&2; }
fail() {
  printf '\n%s\n' "$*" >&2
  exit 1
}
can_ask() { [ -t 0 ]; }

saved() {
  local line value=""
  [ -f .env ] || return 0
  while IFS= read -r line || [ -n "$line" ]; do
    [[ "${line%$'\r'}" =~ ^[[:space:]]*(export +)?$1\ *=\ *(.*)$ ]] || continue
    value="${BASH_REMATCH[2]}"
    if [[ "$value" =~ ^\'([^\']*)\'|^\"([^\"]*)\"|^([^[:space:]]*) ]]; then
      value="${BASH_REMATCH[1]}${BASH_REMATCH[2]}${BASH_REMATCH[3]}"
    fi
  done <.env
  printf %s "$value"
}

# setting KEY [DEFAULT]: the value that it is about to have.
setting() {
  local value="${new[$1]-${given[$1]-$(saved "$1")}}"
  printf %s "${value:-${2:-}}"
}

is_quotable() { [[ "$1" != *[\'$'\n']* && "$1" != *\\ ]]; }

read_environment() {
  local key
  for key in $(compgen -e); do
    [[ "$key" =~ ^(BAZAARGHOST|DISCORD|PUSH|RCLONE|SFOT|SUPABASE|TWITCH|YOUTUBE)_ ]] || continue
    is_quotable "${!key}" || fail "$key cannot hold a single quote or a line break, nor end in a backslash."
    # The first two are paths of this machine. An empty value is one that a template left out, and erases nothing.
    if [[ ! "$key" =~ ^BAZAARGHOST_(HOME|CONFIG)$ && -n "${!key}" && "${!key}" != "$(saved "$key")" ]]; then
      given["$key"]="${!key}"
    fi
    unset "$key"
  done
}

export_given() {
  local key
  for key in "${!given[@]}"; do export "$key=${given[$key]}"; done
}

# ask KEY QUESTION [secret]: Enter keeps the present value, and a dash takes it away.
ask() {
  local answer present hint="" options=(-e)
  present="$(setting "$1")"
  [ -z "$present" ] || hint=" [$present, or - for none]"
  if [ -n "${3:-}" ]; then options=(-s) hint=" (not shown${present:+; Enter keeps it})"; fi
  while true; do
    read -r "${options[@]}" -p "$2$hint: " answer || fail "No answer, so that was left as it was."
    [ -z "${3:-}" ] || echo
    ! is_quotable "$answer" || break
    echo "It cannot hold a single quote, nor end in a backslash. In an address, write a quote as %27."
  done
  new["$1"]="${answer:-$present}"
  [ "$answer" != - ] || new["$1"]=""
}

# Put the new values in .env. Every other line stays as the operator wrote it.
save() {
  local key line
  [ ${#new[@]} -gt 0 ] || return 0
  (
    umask 077
    {
      while IFS= read -r line || [ -n "$line" ]; do
        if [[ "$line" =~ ^[[:space:]]*(export +)?([A-Za-z_][A-Za-z0-9_]*)\ *= ]]; then
          [ -z "${new[${BASH_REMATCH[2]}]+set}" ] || continue
        fi
        printf '%s\n' "$line"
      done <.env
      for key in "${!new[@]}"; do printf "%s='%s'\n" "$key" "${new[$key]}"; done
    } >next.env
  )
  chown --reference . next.env
  sync next.env
  mv next.env .env
  for key in "${!new[@]}"; do unset "given[$key]"; done
  new=()
}
