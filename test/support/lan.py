"""Two computers on a LAN: network namespaces joined by a veth pair, with no way out to the real network."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from isolation import wait_for

RIG_ADDRESS, OTHER_ADDRESS = "192.0.2.1", "192.0.2.2"
_DDS_PREFIXES = ("FASTDDS_", "FASTRTPS_", "RMW_", "ROS_AUTOMATIC_", "ROS_DOMAIN_ID", "SKIP_DEFAULT_XML")
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
# Every listening port of domain 0. Sending sockets have ephemeral ports, and nothing reads them.
_DDS_PORTS = range(7400, 7650)

_RIG_LOCATORS = "".join(
    f"<locator><udpv4><address>{RIG_ADDRESS}</address><port>{port}</port></udpv4></locator>"
    for port in (*range(7410, 7430, 2), *range(7540, 7560, 2))
)
# An ordinary participant that also calls the rig's address, on the ports of both builds of ROS.
CALLING_PROFILE = f"""<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"><profiles>
<participant profile_name="calling" is_default_profile="true"><rtps><builtin><initialPeersList>
<locator><udpv4><address>239.255.0.1</address></udpv4></locator>
{_RIG_LOCATORS}
</initialPeersList></builtin></rtps></participant></profiles></dds>"""


def plain_environment(**variables):
    """A terminal's environment with no DDS set-up."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_DDS_PREFIXES)}
    return inherited | {name: str(value) for name, value in variables.items()}


def calling_profile(folder):
    """The variables that select CALLING_PROFILE."""
    (folder / "calling.xml").write_text(CALLING_PROFILE)
    return dict.fromkeys(_PROFILE_VARIABLES, folder / "calling.xml")


def open_settings(folder):
    """Every setting that would open a Fast DDS process to the LAN or to shared memory, each on its own."""
    (folder / "variables.json").write_text(f'{{"ROS_DISCOVERY_SERVER": "{OTHER_ADDRESS}:11811"}}')
    return [
        calling_profile(folder),
        dict.fromkeys(_PROFILE_VARIABLES, folder / "missing.xml"),
        {"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": OTHER_ADDRESS},
        {"ROS_DISCOVERY_SERVER": f"{OTHER_ADDRESS}:11811", "ROS_SUPER_CLIENT": "TRUE"},
        {"FASTDDS_ENVIRONMENT_FILE": folder / "variables.json"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA", "RMW_FASTRTPS_USE_QOS_FROM_XML": "1"},
        {"ROS2_EASY_MODE": OTHER_ADDRESS, "ROS_DISTRO": "humble"},
    ]


def dds_shared_memory(pid):
    return [region.path for region in psutil.Process(pid).memory_maps() if region.path.startswith("/dev/shm/fast")]


class Program:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        return Path(self._log).read_text(errors="replace")

    def wait_for(self, text, timeout_s=30.0):
        try:
            wait_for(lambda: text in self.output, repr(text), timeout_s)
        except AssertionError:
            print(self.output)
            raise

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


class Host:
    """Each has a /dev/shm of its own too, as a separate computer does."""

    def __init__(self, name, stack, enter):
        self.name, self._stack = name, stack
        set_up = "ip link set lo up && mount -t tmpfs tmpfs /dev/shm && echo ready && exec cat"
        command = [*enter, "--net", "--mount", "sh", "-c", set_up]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if holder.stdout.readline() != b"ready\n":
            (pytest.skip if os.geteuid() else pytest.fail)("this system does not allow a new network namespace")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--user", "--preserve-credentials", "--net", "--mount"]

    def start(self, *command, cwd=".", **variables):
        log = self._stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            [*self.enter, "env", f"--chdir={Path(cwd).resolve()}", *map(str, command)],
            env=plain_environment(PYTHONUNBUFFERED=1, **variables),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        program = Program(process, log.name)
        self._stack.callback(program.stop)
        return program

    def run(self, *command, status=0, **variables):
        program = self.start(*command, **variables)
        program.process.wait(60)
        print(f"[{self.name}]$", *(word for word in command if "\n" not in str(word)))
        print(program.output, end="")
        assert program.process.returncode == status, f"status {program.process.returncode}, not {status}"
        return program.output

    def datagrams_received(self):
        """The IP packets that have reached this host, by the kernel's count."""
        names, values = (line.split() for line in Path(f"/proc/{self.pid}/net/snmp").read_text().splitlines()[:2])
        return int(values[names.index("InReceives")])

    def assert_closed(self, pid):
        """The process listens for DDS on loopback alone, and has its shared memory off."""
        sockets = {str(file.readlink()) for file in Path(f"/proc/{pid}/fd").iterdir() if file.exists()}
        listening = set()
        for table in ("udp", "udp6", "tcp", "tcp6"):
            for row in Path(f"/proc/{pid}/net/{table}").read_text().splitlines()[1:]:
                fields = row.split()
                address, _, port = fields[1].partition(":")
                if f"socket:[{fields[9]}]" in sockets and int(port, 16) in _DDS_PORTS:
                    listening.add(address)
        # 127.0.0.1, and the discovery group 239.255.0.1, which the PyPI builds join on loopback.
        assert listening - {"0100FFEF"} == {"0100007F"}, listening
        assert not dds_shared_memory(pid), dds_shared_memory(pid)


@contextlib.contextmanager
def two_hosts(connected=True):
    """The rig's computer and another one. Unconnected, each has only loopback."""
    if not shutil.which("ip"):
        pytest.skip("needs iproute2")
    with contextlib.ExitStack() as stack:
        rig = Host("rig", stack, ["unshare", "--map-root-user"])
        other = Host("other", stack, [*rig.enter, "unshare"])
        if connected:
            rig.run("ip", "link", "add", "lan", "type", "veth", "peer", "name", "lan", "netns", other.pid)
            for host, address in ((rig, RIG_ADDRESS), (other, OTHER_ADDRESS)):
                host.run("ip", "address", "add", f"{address}/24", "dev", "lan")
                host.run("ip", "link", "set", "lan", "up")
                host.run("ip", "route", "add", "default", "dev", "lan")
            # Fast DDS skips an interface that has no carrier yet.
            for host in (rig, other):
                wait_for(lambda host=host: "state UP" in host.run("ip", "link", "show", "lan"), "the link")
        yield rig, other
