# An empty VM for the installer. It will have no network, so apt's cache holds what the installer asks for.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}
ARG DEBIAN_FRONTEND=noninteractive
RUN rm -f /etc/apt/apt.conf.d/docker-clean \
    && apt-get update \
    && apt-get install -y --no-install-recommends git iproute2 procps socat sudo tini \
    && apt-get install -y --no-install-recommends --download-only \
        apparmor ca-certificates curl docker-buildx docker-cli docker-compose docker.io iptables jq \
    && echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/no-network \
    && useradd --create-home operator --no-user-group \
    && echo 'operator ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/operator
# Docker's start script raises its limits, which a container may not be allowed to do.
RUN echo 'ulimit() { :; }' >/etc/default/docker && echo force-confold >/etc/dpkg/dpkg.cfg.d/keep
