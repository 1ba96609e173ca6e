#!/bin/sh
# The Dockerfile's `pip install`: into /opt/venv, at the locked versions, with the build's secrets if it has any.
set -eu
if [ -s /run/secrets/pip_conf ]; then export PIP_CONFIG_FILE=/run/secrets/pip_conf; fi
if [ -s /run/secrets/ca_bundle ]; then export PIP_CERT=/run/secrets/ca_bundle; fi
exec /usr/bin/pip --python /opt/venv/bin/python install --quiet --no-cache-dir --disable-pip-version-check \
  --no-warn-script-location --constraint requirements/lock.txt "$@"
