#!/usr/bin/env bash
# Build both images from the Dockerfile and run the tests marked `container`. Arguments go to pytest.
#
#   CONTAINER_ENGINE   docker or podman. Default: docker if an engine answers.
#   BASE_IMAGE         what to build on. Default: the Dockerfile's with Docker, one made by debootstrap with podman.
#   BAZAARGHOST_REEL   the absolute path of a VOD's folder with master.m3u8 and labels.json, whose names must be found.
#   PATH               must have `caddy` and SeaweedFS's `weed`, or `micromamba` to fetch them from conda-forge.
#   PIP_CERT, SSL_CERT_FILE, PIP_CONFIG_FILE   given to the build as secrets, for a package mirror or a proxy.
set -euo pipefail
cd "$(dirname "$0")/.."

export TEST_WORKER_IMAGE=localhost/bazaarghost-worker:test
export TEST_PIPELINE_IMAGE=localhost/bazaarghost-pipeline:test
export TEST_VM_IMAGE=localhost/bazaarghost-vm:test
export TEST_REEL="${BAZAARGHOST_REEL:-}"  # The tests clear every BAZAARGHOST_ variable.
bootstrapped=localhost/bazaarghost-base
vm_base=debian:trixie-slim
scratch="$(mktemp -d)"
service=""

clean_up() {
  [ -z "$service" ] || kill "$service" 2>/dev/null || true
  rm -rf --one-file-system "$scratch" 2>/dev/null || true
}
trap clean_up EXIT

have() { command -v "$1" >/dev/null 2>&1; }

install_podman() {
  local packages=()
  for program in buildah debootstrap podman runc; do
    have "$program" || packages+=("$program")
  done
  [ ${#packages[@]} -gt 0 ] || return 0
  echo "Installing ${packages[*]}..."
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# Serve Docker's API on a socket of our own.
start_podman() {
  # Podman's usual limits are higher than a sandbox may grant.
  export CONTAINERS_CONF="$scratch/containers.conf"
  cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
END
  # Like Docker, let a registry on loopback do without TLS.
  export CONTAINERS_REGISTRIES_CONF="$scratch/registries.conf"
  printf '[[registry]]\nlocation = "localhost"\ninsecure = true\n' >"$CONTAINERS_REGISTRIES_CONF"
  export DOCKER_HOST="unix://$scratch/podman.sock"
  # Podman leaves a file in its working folder when a container runs out of memory.
  env -C "$scratch" podman system service --time 0 "$DOCKER_HOST" 2>"$scratch/service.log" &
  service=$!
}

bootstrap_base() {
  local release="$1" root="$scratch/$1"
  podman image exists "$bootstrapped:$release" && return
  echo "Making a base image of $release..."
  debootstrap --variant=minbase --include=ca-certificates "$release" "$root" >/dev/null
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*
  tar -C "$root" -c . | podman import --quiet - "$bootstrapped:$release" >/dev/null
}

if ! { have caddy && have weed; }; then
  have micromamba || { echo "Please install micromamba, or put caddy and SeaweedFS's weed on the PATH." >&2; exit 5; }
  [ -x .venv/servers/bin/weed ] || micromamba create -y -q -p "$PWD/.venv/servers" --override-channels -c conda-forge caddy seaweedfs
  PATH="$PWD/.venv/servers/bin:$PATH"
fi

engine="${CONTAINER_ENGINE:-$(if docker info >/dev/null 2>&1; then echo docker; else echo podman; fi)}"
case "$engine" in
  docker)
    build=(docker build)
    # The Python client does not follow Docker's contexts.
    DOCKER_HOST="${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}"
    export DOCKER_HOST
    ;;
  podman)
    if [ "$(id -u)" != 0 ] || ! have apt-get; then
      echo "Without a Docker engine, this needs root on Debian or Ubuntu, to install and run podman." >&2
      exit 5
    fi
    install_podman
    start_podman
    if [ -z "${BASE_IMAGE:-}" ]; then
      bootstrap_base bookworm
      BASE_IMAGE="$bootstrapped:bookworm"
    fi
    bootstrap_base trixie
    vm_base="$bootstrapped:trixie"
    build=(buildah bud --layers --format docker --isolation chroot --ulimit nofile=1024:1024)
    ;;
  *)
    echo "CONTAINER_ENGINE must be docker or podman." >&2
    exit 2
    ;;
esac

echo "Building the empty VM..."
"${build[@]}" --quiet --build-arg "BASE_IMAGE=$vm_base" --tag "$TEST_VM_IMAGE" tests/container/vm >/dev/null

certificates="${PIP_CERT:-${SSL_CERT_FILE:-}}"
[ -z "${BASE_IMAGE:-}" ] || build+=(--build-arg "BASE_IMAGE=$BASE_IMAGE")
[ ! -f "$certificates" ] || build+=(--secret "id=ca_bundle,src=$certificates")
[ ! -f "${PIP_CONFIG_FILE:-}" ] || build+=(--secret "id=pip_conf,src=$PIP_CONFIG_FILE")

echo "Building the worker..."
"${build[@]}" --quiet --tag "$TEST_WORKER_IMAGE" . >/dev/null
echo "Building the pipeline..."
"${build[@]}" --quiet --target pipeline --tag "$TEST_PIPELINE_IMAGE" . >/dev/null

.venv/bin/pytest -m container "$@"
