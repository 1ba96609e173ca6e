"""A VM for the installer: a privileged container with no network, in which it installs and runs Docker Engine.

Its Twitch and its S3 server are reached through sockets in a shared folder. No image can be pulled there, so Postgres
and Caddy are the real programs in stand-in images. Its build only adds to the pipeline image that was built outside.
"""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.pipeline import eventually

ROOT = Path(__file__).parents[2]
RELEASE = "13e2f0f"
DOMAIN, ADDRESS, ADDRESS_6 = "ghost.local", "192.0.2.1", "2001:db8::1"  # Caddy certifies a .local name by itself.
S3_PORT, S3_KEY, S3_SECRET = 8333, "ghost-key-id", "s3/secret$with#signs"
CLONE = "/home/operator/bazaarghost"

_BOOT = f"""
echo {ADDRESS} {DOMAIN} >>/etc/hosts
ip netns add internet
ip link add eth0 type veth peer name eth0 netns internet
ip address add {ADDRESS}/24 dev eth0
ip address add {ADDRESS_6}/32 dev eth0 nodad
ip link set eth0 up
ip -n internet link set eth0 up
for socket in /shared/ports/*; do socat "TCP-LISTEN:${{socket##*/}},fork,reuseaddr" "UNIX-CONNECT:$socket" & done
while sleep 0.2; do ps -e -ww -o args= ; done | awk -W interactive '!seen[$0]++' >>/shared/command-lines &
git config --system safe.directory '*'
touch /booted
wait
"""
_STAND_INS = """
FROM {image} AS postgres
USER root
RUN install -d -o postgres /var/lib/postgresql/data
COPY start-postgres /
USER postgres
WORKDIR /
ENTRYPOINT ["sh", "/start-postgres"]

FROM {image} AS caddy
USER root
COPY caddy /
COPY root.crt root.key /data/caddy/pki/authorities/local/
ENV XDG_DATA_HOME=/data
ENTRYPOINT ["/caddy", "run", "--config", "/etc/caddy/Caddyfile"]
"""
_START_POSTGRES = """
export PATH="$PATH:$(echo /usr/lib/postgresql/*/bin)" PGDATA=/var/lib/postgresql/data
if [ ! -f $PGDATA/PG_VERSION ]; then
  printenv POSTGRES_PASSWORD >/tmp/password
  initdb -U "$POSTGRES_USER" --pwfile /tmp/password -A trust
  echo 'host all all all scram-sha-256' >>$PGDATA/pg_hba.conf
  echo "create database $POSTGRES_DB" | postgres --single postgres
fi
exec postgres -h '*'
"""
_BUILD = """
FROM {image} AS pipeline
COPY --from=shared root.crt /usr/local/share/
ENV SSL_CERT_FILE=/usr/local/share/root.crt
"""
_OVERRIDE = f"""
services:
  pipeline:
    build: {{ additional_contexts: {{ shared: /shared/images }} }}
    extra_hosts: ["{DOMAIN}:{ADDRESS}"]
"""


class World:
    """What outlives a VM: the project's repository, the images, the S3 server and the way to the doubles."""

    def __init__(self, engine, folder, stack):
        self.engine, self.folder, self._stack = engine, folder, stack
        self.origin, images = folder / "origin", folder / "images"
        for each in (self.origin, images, folder / "ports"):
            each.mkdir()
        folder.chmod(0o755)
        self._image = os.environ["TEST_PIPELINE_IMAGE"]
        (images / "Dockerfile").write_text(_STAND_INS.format(image=self._image))
        (images / "start-postgres").write_text(_START_POSTGRES)
        (folder / "compose.override.yaml").write_text(_OVERRIDE)
        shutil.copy(shutil.which("caddy"), images)
        authority = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        self._shell(f"{authority} -addext keyUsage=keyCertSign -keyout ../images/root.key -out ../images/root.crt")
        self._shell("git init")
        with (folder / "pipeline.tar").open("wb") as archive:
            archive.writelines(engine.images.get(self._image).save(named=self._image))
        stack.callback((folder / "pipeline.tar").unlink)

    def publish_last_release(self):
        """With its own code, over this checkout's libraries."""
        self._shell(f"git -C {ROOT} archive {RELEASE} | tar -x")
        self._commit("COPY . /release\nENV PYTHONPATH=/release PYTHONPYCACHEPREFIX=/data/bytecode\n")

    def publish_this_checkout(self, mark="1"):
        self._shell(
            f"rm -rf ./* && cp -r {ROOT}/deploy {ROOT}/.gitignore . && rm -f deploy/.env deploy/*.override.yaml"
        )
        self._commit(f"RUN echo {mark} >/tmp/release\n")

    def reach(self, url):
        """The address at which a VM finds this loopback server."""
        port = str(urlsplit(url).port)
        if not (self.folder / "ports" / port).exists():
            self._start(f"socat UNIX-LISTEN:/shared/ports/{port},fork TCP:127.0.0.1:{port}", network_mode="host")
            eventually((self.folder / "ports" / port).exists, "the way to a double")
        return url.replace("127.0.0.1", ADDRESS)

    def start_s3(self, bucket):
        identity = {
            "name": "ghost",
            "credentials": [{"accessKey": S3_KEY, "secretKey": S3_SECRET}],
            "actions": ["Admin"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        server = "weed server -dir /srv -ip 127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB 64 -s3"
        container = self._start(
            f"{server} -s3.port {S3_PORT} -s3.config /shared/s3.json &"
            f"socat UNIX-LISTEN:/shared/ports/{S3_PORT},fork TCP:127.0.0.1:{S3_PORT}",
            [f"{Path(shutil.which('weed')).resolve()}:/usr/local/bin/weed:ro"],
        )
        create = f"socat /dev/null TCP:127.0.0.1:{S3_PORT} && echo s3.bucket.create -name {bucket} | weed shell"
        eventually(lambda: b"created" in container.exec_run(["sh", "-c", create]).output, "the S3 server")
        return f"http://{ADDRESS}:{S3_PORT}"

    @contextmanager
    def vm(self):
        """With a clone of the project. All of it is lost when the block ends."""
        disk = self.engine.volumes.create()
        container = self._create(_BOOT, [f"{disk.name}:/var/lib/docker"], privileged=True)
        try:
            vm = Vm(container, self.folder)
            eventually(lambda: container.exec_run(["test", "-e", "/booted"]).exit_code == 0, "the VM")
            vm.run(f"git clone /shared/origin {CLONE} && cp /shared/compose.override.yaml {CLONE}/deploy")
            yield vm
        finally:
            container.remove(force=True, v=True)
            disk.remove(force=True)

    def _start(self, script, volumes=(), **options):
        container = self._create(script, volumes, **options)
        self._stack.callback(container.remove, force=True, v=True)
        return container

    def _create(self, script, volumes, **options):
        options = {"network_mode": "none", "volumes": [f"{self.folder}:/shared", *volumes], **options}
        command = ["tini", "--", "bash", "-ec", script]
        return self.engine.containers.run(os.environ["TEST_VM_IMAGE"], command, detach=True, **options)

    def _commit(self, instructions):
        (self.origin / "Dockerfile").write_text(_BUILD.format(image=self._image) + instructions)
        self._shell("git add --all && git -c user.name=Test -c user.email=test@example.com commit --message Release")

    def _shell(self, script):
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=self.origin, check=True, capture_output=True)


class Vm:
    def __init__(self, container, shared):
        self._container, self._shared = container, shared
        self.transcript = ""

    def run(self, script, *, user="operator", status=0, **environment):
        """In that user's home folder. Returns all that it printed. With `status=None`, any will do."""
        code, output = self._container.exec_run(["bash", "-ec", f"cd; {script}"], user=user, environment=environment)
        self._note(f"$ {script}\n{output.decode()}")
        assert status in (code, None), output.decode()
        return output.decode()

    def install(self, words="", *, status=0, **environment):
        return self.run(f"{CLONE}/deploy/install.sh {words}", user="root", status=status, **environment)

    def install_at_a_terminal(self, answers, **environment):
        """Each answer is typed once its question has come."""
        (path := self._shared / "terminal").unlink(missing_ok=True)
        program = f"EXEC:sudo -E {CLONE}/deploy/install.sh,pty,stderr,setsid,ctty"
        command = ["socat", "UNIX-LISTEN:/tmp/terminal", program]
        self._container.exec_run(
            command,
            user="operator",
            environment=environment | {"TERM": "dumb", "COLUMNS": "300", "COMPOSE_ANSI": "never"},
            detach=True,
        )
        relay = ["socat", "UNIX-LISTEN:/shared/terminal,mode=777", "UNIX-CONNECT:/tmp/terminal,retry=20"]
        self._container.exec_run(relay, detach=True)
        eventually(path.exists, "the terminal")
        screen, read, waiting = "", 0, list(answers)
        with socket.socket(socket.AF_UNIX) as terminal:
            terminal.settimeout(600)  # It only ends a hang.
            terminal.connect(str(path))
            while text := terminal.recv(65536).decode(errors="replace"):
                screen += text
                self._note(text)
                if waiting and waiting[0][0] in screen[read:] and screen.endswith((": ", ". ")):
                    terminal.sendall(f"{waiting.pop(0)[1]}\n".encode())
                    read = len(screen)
        assert not waiting, screen
        return screen

    def receive_images(self):
        """What a real VM would pull."""
        build = "docker build --quiet /shared/images --target"
        self.run("docker load --quiet --input /shared/pipeline.tar", user="root")
        self.run(f"{build} postgres --tag postgres:15-bookworm && {build} caddy --tag caddy:2", user="root")

    def call(self, function, arguments, *, visitor="192.0.2.2"):
        """Call the site's API from outside the VM, over HTTPS. Returns the status and the answer."""
        server, network = (f"[{ADDRESS_6}]", "32 dev eth0 nodad") if ":" in visitor else (ADDRESS, "24 dev eth0")
        answer, _, status = self.run(
            f"ip -n internet address replace {visitor}/{network}; "
            f"ip netns exec internet curl -sS --cacert /shared/images/root.crt --interface {visitor} "
            "--write-out '\\n%{http_code}' "
            f"--resolve {DOMAIN}:443:{server} --json '{json.dumps(arguments)}' https://{DOMAIN}/rest/v1/rpc/{function}",
            user="root",
        ).rpartition("\n")
        return int(status), json.loads(answer or "null")

    def _note(self, text):
        self.transcript += text
        print(text, end="", flush=True)
