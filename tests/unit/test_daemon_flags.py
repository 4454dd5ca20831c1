"""What systemd's files and the processes say about dockerd and containerd."""

import pytest

from plugins.module_utils._base import _processes
from plugins.module_utils._base._processes import Process
from plugins.module_utils._docker import _daemon, _engine, _images, _storage, _units
from plugins.module_utils._survey import _host_probes

UNIT = (
    "[Unit]\nExecStart=x --ipv6\n[Service]\nEnvironmentFile=-{0}/env\nExecStart=/usr/bin/dockerd $OPTIONS \\\n $MORE\n"
)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(_units, "FOLDERS", [tmp_path / "etc", tmp_path / "lib"])

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.replace("{0}", str(tmp_path)).encode())

    write("lib/docker.service", UNIT)
    return write


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("env", "OPTIONS='--live-restore'\n", "live-restore"),
        ("env", '\ufeffOPTIONS="--log-driver=local \\\n  --default-ulimit a=1:1 \\\n"\n', "log-driver default-ulimit"),
        ("env", "# It's off: OPTIONS=--tls\n;MORE=--icc\n OPTIONS = -D \\\n--mtu 9000\n", "debug mtu"),
        ("env", "OPTIONS=--tls\nOPTIONS='--icc\n--mtu=1'\nUNUSED=--ipv6", "icc mtu"),
        (
            "etc/docker.service.d/a.conf",
            '[Service]\nEnvironment="OPTIONS=--log-opt a=b" MORE=-Hfd://\n',
            "log-opt host",
        ),
        ("etc/docker.service.d/a.conf", "[Service]\nEnvironment=OPTIONS=--tls\nEnvironment=\n", ""),
        (
            "etc/docker.service.d/a.conf",
            "[Service]\nExecStart=\nExecStart=-dockerd \\\n# --tls\n -s vfs",
            "storage-driver",
        ),
        ("etc/docker.service.d/a.conf.off", "[Service]\nEnvironment=OPTIONS=--tls\n", ""),
        (
            "etc/docker.service",
            "[Service]\nEnvironment=A=-D\nExecStart=/bin/sh -c 'exec dockerd $$A -l warn'",
            "debug log-level",
        ),
    ],
)
def test_the_flags_of_the_next_start(write, name, text, flags, newline):
    write(name, text.replace("\n", newline))
    assert list(_daemon.next_flags()) == flags.split()


def test_files_override_each_other_as_in_systemd(write):
    write("lib/docker.service.d/a.conf", "[Service]\nEnvironment=MORE=--tls\n")
    write("etc/docker.service.d/a.conf", "[Service]\nEnvironment=OPTIONS=--icc\n")
    assert list(_daemon.next_flags()) == ["icc"]
    write("env", "OPTIONS=--ipv6")
    assert list(_daemon.next_flags()) == ["ipv6"]


@pytest.mark.parametrize(
    ("words", "key"),
    [
        *((f"--{flag}=x", f"{flag}s") for flag in ("host", "label", "log-opt", "exec-opt", "storage-opt", "dns-opt")),
        *((f"--{flag} x", f"{flag}s") for flag in ("feature", "default-ulimit", "cdi-spec-dir", "host-gateway-ip")),
        ("--insecure-registry x", "insecure-registries"),
        ("--add-runtime a=b", "runtimes"),
        ("--live-restore=false", "live-restore"),
        ("--data-root /x", "graph"),
        ("-g /x", "data-root"),
        ("-H=fd://", "hosts"),
        ("-Dl warn", "log-level"),
        ("-p /x", "pidfile"),
        ("--http-proxy x", "proxies"),
    ],
)
def test_each_spelling_of_a_flag_clashes_with_its_key_alone(words, key):
    config = {key: {"http-proxy": "y"}, "dns": [], "log-driver": "local"}
    assert list(_daemon.clashes(config, _daemon.flags_in(["dockerd", *words.split()]))) == [key]


def test_a_complaint_does_not_quote_values():
    said = "specified both as a flag and in the file: log-opts: (from flag: map[a:b], from file: map[token:s3cret])"
    assert _daemon.without_values(said).endswith("in the file: log-opts")


@pytest.mark.parametrize(
    ("command", "config", "parent", "root"),
    [
        ("containerd", '#root = "/a"\n[plugins.x]\n  root = "/b"\n', 1, "/var/lib/containerd"),
        ("containerd", "version = 3\r\nroot = '/data/c' # ours\r\n[grpc]\r\n", 1, "/data/c"),
        ("containerd --root /flag", 'root = "/a"', 1, "/flag"),
        ("containerd -c {0}/other.toml", 'root = "/a"', 1, "/other"),
        ("containerd", 'root = "/a"', 7, "/docker/containerd/daemon"),
    ],
)
def test_the_containerd_store_is_measured_where_it_lies(write, command, config, parent, root, tmp_path, monkeypatch):
    write("lib/containerd.service", f"[Service]\nExecStart={command}")
    write("config.toml", config)
    write("other.toml", 'root = "/other"')
    info = {"DockerRootDir": "/docker", "DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]}
    monkeypatch.setattr(_engine, "call", lambda *_: info)
    monkeypatch.setattr(_storage, "CONTAINERD_CONFIG", tmp_path / "config.toml")
    monkeypatch.setattr(_daemon, "process", lambda: Process(7, "dockerd", 1, 0))
    monkeypatch.setattr(_processes, "living", lambda: [Process(8, "containerd", parent, 0)])
    assert _images.folders() == [root]


@pytest.mark.parametrize(
    ("root", "component", "socket", "found"),
    [
        ("/var/lib/docker", "Engine", "docker.sock", None),
        ("/var/snap/docker/common/var-lib-docker", "Engine", "docker.sock", "snap"),
        ("/var/lib/containers/storage", "Podman Engine", "docker.sock", "podman"),
        (None, None, "podman/podman.sock", "podman"),
    ],
)
def test_an_engine_that_only_answers_like_docker_is_recognised(write, root, component, socket, found, monkeypatch):
    monkeypatch.setattr(_engine, "socket_path", lambda: f"/nowhere/{socket}")
    monkeypatch.setattr(_engine, "call", lambda *_: {"Components": [{"Name": component}]})
    assert _host_probes._other_engine(root and {"root": root}) == found
