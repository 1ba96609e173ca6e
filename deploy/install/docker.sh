# shellcheck shell=bash disable=SC2154
# For install.sh: Docker Engine and Compose, and running things in them.

OLDEST_COMPOSE=2.20
DAEMON_FILE=/etc/docker/daemon.json

# With the values that are not saved yet.
compose() (
  for key in "${!new[@]}"; do export "$key=${new[$key]}"; done
  image="$(setting BAZAARGHOST_PIPELINE_IMAGE)"
  BAZAARGHOST_PIPELINE_IMAGE="$image" exec docker compose "$@"
)

running_pipeline() { compose ps --quiet --status running pipeline; }

# A command of the pipeline's. Without a value, --env takes it from the environment.
ghost() {
  local key container options=()
  for key in "${!new[@]}"; do options+=(--env "$key"); done
  container="$(running_pipeline)"
  SHARED_PROCESSES="${container:+container:$container}" \
    compose --progress quiet run --rm -T --no-deps --env TINI_SUBREAPER=1 "${options[@]}" pipeline "$@" </dev/null
}

warn_of_small_machine() {
  [ "$(awk '/^MemTotal/ { print $2 }' /proc/meminfo)" -gt 3500000 ] || warn "This VM has less than 4 GB of memory."
  [ "$(df --output=avail /var/lib | tail -1)" -gt 12000000 ] || warn "This VM has less than 12 GB of disk free."
}

apt_install() {
  # A new VM is often busy with its first updates.
  local apt=(apt-get -qq -o DPkg::Lock::Timeout=600)
  say "Installing $*"
  "${apt[@]}" update || warn "The list of packages could not be renewed."
  DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --yes --no-remove --no-install-recommends "$@" >/dev/null ||
    fail "apt could not install them. Run this again once the cause is mended."
}

install_docker() {
  local system release packages=(iptables)
  read -r system release < <(source /etc/os-release && echo "$ID ${VERSION_CODENAME:-}")
  [ ! -d /sys/module/apparmor ] || packages+=(apparmor)
  case "$system $release" in
    "ubuntu "*) packages+=(docker.io docker-buildx docker-compose-v2) ;;
    "debian bookworm")
      # Its own Compose is too old, so these come from Docker's repository.
      install -d /etc/apt/keyrings
      curl --fail --silent --show-error --output /etc/apt/keyrings/docker.asc https://download.docker.com/linux/debian/gpg
      echo "deb [signed-by=/etc/apt/keyrings/docker.asc] https://download.docker.com/linux/debian $release stable" \
        >/etc/apt/sources.list.d/docker.list
      packages+=(docker-ce docker-ce-cli containerd.io docker-buildx-plugin docker-compose-plugin)
      ;;
    *) packages+=(docker.io docker-cli docker-buildx docker-compose) ;;
  esac
  apt_install "${packages[@]}"
}

wait_for_docker() {
  for _ in $(seq 60); do
    ! docker info >/dev/null 2>&1 || return 0
    sleep 1
  done
  fail "Docker did not start. \`journalctl -u docker\` says why."
}

is_older() { dpkg --compare-versions "${1#v}" lt "$2"; }

# Unless Docker routes IPv6 itself, every such visitor reaches the site from one address, and they share one allowance.
enable_ipv6() {
  local device settings="{}"
  if [ "$(cat /proc/sys/net/ipv6/conf/default/disable_ipv6 2>/dev/null)" != 0 ]; then
    new[NETWORK_HAS_IPV6]=false
    save
    return
  fi
  # A kernel that routes stops listening to its own router, and would lose the VM's IPv6 route within the hour.
  device="$(ip -6 route show default | sed -nE 's/.* dev ([^ ]+).*/\1/p;T;q')"
  if [ -n "$device" ] && [ "$(cat "/proc/sys/net/ipv6/conf/$device/accept_ra")" = 1 ]; then
    echo 2 >"/proc/sys/net/ipv6/conf/$device/accept_ra"
    echo "net/ipv6/conf/$device/accept_ra = 2" >/etc/sysctl.d/90-bazaarghost.conf
  fi
  is_older "$(docker version --format '{{.Server.Version}}')" 27 || return 0
  [ ! -s "$DAEMON_FILE" ] || settings="$(<"$DAEMON_FILE")"
  if ! jq --exit-status .ip6tables <<<"$settings" >/dev/null; then
    say "Restarting Docker with IPv6"
    settings="$(jq '. + {experimental: true, ip6tables: true}' <<<"$settings")"
    install -d /etc/docker
    echo "$settings" >"$DAEMON_FILE"
    service docker restart >/dev/null
    wait_for_docker
  fi
}

set_up_docker() {
  # An attestation would make each build a new image.
  export BUILDX_NO_DEFAULT_ATTESTATIONS=1
  hash curl git ip jq 2>/dev/null || apt_install ca-certificates curl git iproute2 jq
  docker compose version >/dev/null 2>&1 || install_docker
  if is_older "$(docker compose version --short)" "$OLDEST_COMPOSE"; then
    fail "This needs Docker Compose $OLDEST_COMPOSE or later: https://docs.docker.com/engine/install/"
  fi
  docker info >/dev/null 2>&1 || service docker start >/dev/null
  wait_for_docker
  enable_ipv6
}
