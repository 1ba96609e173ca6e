#!/usr/bin/env bash
# Install what is missing: `run` for the product, `test` for the tests too. `yt-dlp` also updates that.
set -euo pipefail
cd "$(dirname "$0")/.."

purpose="${1:-run}"

have() { command -v "$1" >/dev/null 2>&1; }

have_postgres() {
  have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || compgen -G '/usr/pgsql-*/bin/initdb' >/dev/null
}

have_font() {
  [ -n "${SFOT_FONT:-}" ] ||
    [ -n "$(find /usr/share/fonts /usr/local/share/fonts ~/.local/share/fonts ~/Library/Fonts /Library/Fonts \
      -name 'NotoSerif-Bold.ttf' -print -quit 2>/dev/null)" ]
}

find_python() {
  for candidate in ${PYTHON:-} python3 python3.11 python3.12 python3.13 python3.14; do
    if "$candidate" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  return 1
}

python_package() {
  # Ubuntu 22.04's own Python is 3.10, but it packages 3.11 too.
  if grep -qs 'VERSION_ID="22.04"' /etc/os-release; then
    echo python3.11-venv
  else
    echo python3-venv
  fi
}

install_programs() {
  local packages=() as_root=()
  [ -x .venv/bin/python ] || find_python >/dev/null || packages+=("$(python_package)")
  have_postgres || [ -n "${BAZAARGHOST_POSTGRES_BIN:-}" ] || packages+=(postgresql)
  have tesseract || packages+=(tesseract-ocr)
  have_font || packages+=(fonts-noto-core)
  if [ "$purpose" = test ]; then
    have chromium || have chromium-browser || have google-chrome || packages+=(chromium)
    # It halves the cost of the site's tests. Ubuntu has no such package.
    have chromium-headless-shell || ! grep -qsx ID=debian /etc/os-release || packages+=(chromium-headless-shell)
    have firefox-esr || have firefox || packages+=(firefox-esr)
    have npm || packages+=(npm)
    have ffmpeg || packages+=(ffmpeg)
    have rclone || packages+=(rclone)
    have git || packages+=(git)
  fi
  [ ${#packages[@]} -gt 0 ] || return 0

  [ "$(id -u)" = 0 ] || as_root=(sudo)
  if ! have apt-get || { [ "$(id -u)" != 0 ] && ! have sudo; }; then
    echo "Please install these (Debian's names), then run this again: ${packages[*]}" >&2
    exit 5
  fi
  echo "Installing ${packages[*]}..."
  ${as_root[@]+"${as_root[@]}"} apt-get update -qq
  ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# Run an installer unless it has already run on these same input files.
when_changed() {
  local stamp=".venv/$1.stamp" installer="$1" digest
  shift
  digest="$(cat "$@" | cksum) $PWD"
  [ "$(cat "$stamp" 2>/dev/null)" != "$digest" ] || return 0
  "$installer"
  echo "$digest" >"$stamp"
}

python_packages() {
  echo "Installing Python packages..."
  if [ ! -x .venv/bin/python ]; then
    python="$(find_python)" || { echo "Please install Python 3.11 or later, with venv." >&2; exit 5; }
    "$python" -m venv .venv
  fi
  [ -x .venv/bin/uv ] || .venv/bin/python -m pip install -q --disable-pip-version-check "$(grep '^uv==' requirements/lock.txt)"
  .venv/bin/uv pip install -q --python .venv/bin/python --compile-bytecode -r requirements/lock.txt
  .venv/bin/uv pip install -q --python .venv/bin/python --no-deps --reinstall -e .
  [ ! -e .venv/newest-yt-dlp ] || newest_yt_dlp
}

# YouTube changes faster than the lock file. The mark keeps a later set-up from putting the locked version back.
newest_yt_dlp() {
  grep -Ev '^(yt-dlp|deno)' requirements/lock.txt >.venv/newest-yt-dlp
  .venv/bin/uv pip install -q --python .venv/bin/python --compile-bytecode --upgrade \
    --constraint .venv/newest-yt-dlp -r requirements/youtube.in
  echo "yt-dlp is now $(.venv/bin/yt-dlp --version)."
}

node_packages() {
  echo "Installing the tests' npm packages..."
  npm ci --prefix tests/node --no-audit --no-fund --loglevel error
}

install_programs
when_changed python_packages requirements/*.in requirements/lock.txt pyproject.toml
[ "$purpose" != yt-dlp ] || newest_yt_dlp
# Every Dagster run imports the package anew, so bytecode matters even where Python is told not to write it.
.venv/bin/python -m compileall -q sfot bazaarghost_dagster
if [ "$purpose" = test ]; then
  [ -d tests/node/node_modules ] || rm -f .venv/node_packages.stamp
  when_changed node_packages tests/node/package-lock.json
fi
