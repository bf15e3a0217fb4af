import socket
import subprocess
import time

import pytest
from projects import ShellProject
from scratch import ENV


class Daemon:
    """`git daemon` on loopback, serving the bare repositories in a folder."""

    def __init__(self, folder, env):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.env, self.url = folder, env, f"git://127.0.0.1:{self.port}/server.git"

    def start(self):
        program = subprocess.check_output(["git", "--exec-path"], text=True).strip() + "/git-daemon"
        options = [
            "--listen=127.0.0.1",
            f"--port={self.port}",
            "--reuseaddr",
            "--export-all",
            "--enable=receive-pack",
        ]
        self.process = subprocess.Popen(
            [program, *options, f"--base-path={self.folder}"], env=self.env, stderr=subprocess.DEVNULL
        )
        for _ in range(200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise TimeoutError("git daemon did not start")

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def project(tmp_path):
    return ShellProject(tmp_path / "project").start()


@pytest.fixture
def daemon(tmp_path):
    server = Daemon(tmp_path, ENV)
    server.start()
    yield server
    server.stop()
