# `docker build .` gives the worker, and `--target pipeline` everything else. See docs/deploy.md.
# The base must be Debian or Ubuntu with Python 3.11 or newer among its packages.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS system
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates fonts-noto-core python3 tesseract-ocr \
    && find /usr/share/fonts/truetype/noto -type f ! -name NotoSerif-Bold.ttf -delete \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
    && useradd --uid 10001 --user-group --create-home ghost
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 PYTHONUNBUFFERED=1

# For a package mirror or a proxy, pass its pip.conf and its certificates as the secrets `pip_conf` and `ca_bundle`.
FROM system AS worker-packages
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip && python3 -m venv --without-pip /opt/venv
COPY deploy/pip-install.sh /usr/local/bin/pip-install
WORKDIR /source
COPY requirements requirements
RUN --mount=type=secret,id=pip_conf --mount=type=secret,id=ca_bundle \
    pip-install -r requirements/worker.in -r requirements/youtube.in dagster-pipes

FROM worker-packages AS pipeline-packages
RUN --mount=type=secret,id=pip_conf --mount=type=secret,id=ca_bundle \
    pip-install -r requirements/pipeline.in -r requirements/cloudrun.in
# Any new value, such as today's date, replaces the locked yt-dlp with the newest.
ARG YT_DLP_AS_OF=
RUN --mount=type=secret,id=pip_conf --mount=type=secret,id=ca_bundle \
    [ -z "$YT_DLP_AS_OF" ] || { sed -i -E '/^(yt-dlp|deno)/d' requirements/lock.txt && pip-install --upgrade -r requirements/youtube.in; }

FROM worker-packages AS project
COPY . .
RUN --mount=type=secret,id=pip_conf --mount=type=secret,id=ca_bundle \
    pip-install --no-deps --prefix /opt/project .

FROM project AS project-without-pipeline
RUN rm -r /opt/project/bin/bazaarghost /opt/project/lib/python3*/site-packages/bazaarghost_dagster

FROM system AS pipeline
ARG DEBIAN_FRONTEND=noninteractive
# Postgres is for the private cluster when no database is given, and rclone for off-site backups.
RUN mkdir -p /etc/postgresql-common/createcluster.d \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf \
    && apt-get update \
    && apt-get install -y --no-install-recommends postgresql rclone tini \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /etc/ssl/private/* \
    && install -d -o ghost -g ghost -m 700 /data /backups
COPY --from=pipeline-packages /opt/venv /opt/venv
COPY --from=project /opt/project /opt/venv
ENV BAZAARGHOST_HOME=/data RCLONE_CONFIG=/data/rclone.conf
USER 10001:10001
WORKDIR /data
VOLUME /data
ENTRYPOINT ["tini", "--", "bazaarghost"]
CMD ["up"]

FROM system AS worker
COPY --from=worker-packages /opt/venv /opt/venv
COPY --from=project-without-pipeline /opt/project /opt/venv
COPY deploy/sfot-pipes /usr/local/bin/
USER 10001:10001
WORKDIR /home/ghost
ENTRYPOINT ["sfot"]
CMD ["--help"]
