"""A real nginx on loopback."""

import contextlib
import os
import shutil
import subprocess

from tests.platforms import linux_only
from tests.support import is_listening, needs, wait_for

NGINX = shutil.which("nginx", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
needs_nginx = linux_only("bootstrap.py installs nginx only there")


@contextlib.contextmanager
def running_nginx(folder, port, directives):
    """Run nginx with these directives in its `http` block, which must listen on `port`."""
    needs(NGINX, "nginx")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f" http {{ access_log off; {folders} {directives} }}"
    )
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_for(lambda: is_listening(port))
            yield
        finally:
            nginx.terminate()
