"""The private Slurm of tests/slurm.sh."""

import subprocess
import time

from harness import SOURCE, eventually, reserved_port, run

SCRIPT = SOURCE / "tests/slurm.sh"


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.servers = {}
        run(SCRIPT, folder, "configure", *(str(reserved_port()) for _ in range(3)))

    def start(self, name):
        with (self.folder / f"{name}.out").open("a") as log:
            self.servers[name] = subprocess.Popen([SCRIPT, self.folder, name], stdout=log, stderr=log)

    def stop(self, name):
        server = self.servers.pop(name)
        server.terminate()
        server.wait(100)

    def idle_nodes(self):
        return subprocess.run(["sinfo", "-h", "-p", "usual", "-t", "idle", "-o", "%N %t"], capture_output=True).stdout

    def await_idle(self):
        eventually(lambda: time.sleep(0.1) or self.idle_nodes() == b"n[1-2] idle\n")

    def open(self):
        self.start("munge")
        eventually((self.folder / "munge.socket").exists)
        for name in ("controller", "n1", "n2"):
            self.start(name)
        self.await_idle()

    def clear(self):
        run("scancel", "--me")
        self.await_idle()

    def close(self):
        for name in reversed(list(self.servers)):
            self.stop(name)

    def fill(self, *options):
        """Takes both nodes, and gives the id of the job that has them."""
        words = ["sbatch", "--parsable", "-N2", "--mem=1", "-o", "/dev/null", *options, "--wrap", "exec sleep 600"]
        return run(*words).strip()

    def impatient_configuration(self):
        """For clients that are to give up on a stopped controller at once."""
        path = self.folder / "impatient.conf"
        path.write_text((self.folder / "slurm.conf").read_text().replace("MessageTimeout=60", "MessageTimeout=1"))
        return path

    def field(self, slurm_id, name):
        return run("squeue", "-h", "--states=all", "-j", slurm_id, "-O", f"{name}:200").strip()
