#!/usr/bin/env bash
# with-files OWNER FOLDER... -- ARGUMENT...
# Inside the container, for ./bazaarghost. The command runs as the home's user, so that the pipeline can use what it
# writes there, but may pass the permissions of the operator's folders. What it makes in those is given to OWNER.
set -u
home_user=10001
owner="$1" folders=()
while shift && [ "$1" != -- ]; do folders+=("$1"); done
shift

home_users_files() { find "${folders[@]}" -xdev -uid "$home_user" -print0 2>/dev/null | sort --zero-terminated --unique; }

mapfile -d '' before < <(home_users_files)
trap : HUP INT TERM # They stop the command, and its files are still handed over.
HOME=/run setpriv --reuid "$home_user" --regid "$home_user" --clear-groups --securebits +no_setuid_fixup \
  --inh-caps +dac_override --ambient-caps +dac_override bazaarghost "$@"
status=$?
comm --zero-terminated -13 <(printf '%s\0' "${before[@]}") <(home_users_files) |
  xargs --null --no-run-if-empty chown --no-dereference "$owner" --
exit "$status"
