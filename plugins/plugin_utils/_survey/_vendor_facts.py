"""The vendor facts that the collection relies on and no hardware has confirmed. docs/first-day.md lists them too."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .._core._answers import FirstDay
from . import _vendor_checks as checks

HOLDS, DIFFERS, NOT_CHECKED = "holds", "differs", "not checked"
REPORT = "send a bug report"
ACTIVE, SMOKE = "health.yml -e metax_health_level=active", "train.yml -e swift_train_kind=smoke"
LOAD, INSTALLATION, NETWORK = "it takes load", "it takes an installation", "the run contacts no vendor"


class Fact(NamedTuple):
    name: str
    claim: str
    # A check, or why no read-only look can settle it.
    check: Callable[[FirstDay, checks.Assumed], str] | str
    # What would show it, and what to do if it differs.
    command: str
    remedy: str = REPORT


class Verdict(NamedTuple):
    kind: str
    name: str
    text: str

    def __str__(self) -> str:
        return f"{self.kind} [{self.name}] {self.text}"


# fmt: off
FACTS = [
    Fact("pci", "The GPUs have the PCI vendor id 9999", checks.pci, "lspci -nn"),
    Fact("packages", "The driver's packages are metax-driver, metax-linux or metax-linux-dkms, mxfw and mxsmt",
         checks.packages, "site.yml", "set metax_driver_packages"),
    Fact("package-version", "The version of metax-driver has four numbers, such as 3.8.0.10",
         checks.package_version, "site.yml", "set metax_driver_version, and send a bug report"),
    Fact("repository", "The repository is r/metax-driver-ubuntu with the suite stable, or r/metax-driver-centos-ARCH",
         checks.repository, "preflight.yml on a bare node", "set metax_driver_repository_url"),
    Fact("rpm-signature", "The RPMs are unsigned, unless metax_rpm_key_url is set",
         checks.rpm_signature, "rpm -qi metax-driver", "set or unset metax_rpm_key_url"),
    Fact("dkms", "DKMS builds the module", checks.dkms, "dkms status", "keep the kernel, and send a bug report"),
    Fact("module-name", "The kernel module is called metax", checks.module_name, "lspci -k -d 9999:"),
    Fact("module-version", "sysfs, modinfo and mx-smi show the same module version",
         checks.module_version, "modinfo metax", "run upgrade_driver.yml if a reload is pending, else " + REPORT),
    Fact("device-nodes", "There is /dev/mxcd, and sysfs names a card and a renderD node for each GPU",
         checks.device_nodes, "ls -l /dev/mxcd /dev/dri", "run health.yml, and send a bug report"),
    Fact("device-group", "A group other than root, such as video, may use the device nodes",
         checks.device_group, "ls -l /dev/mxcd /dev/dri", "give them a group, or train as root"),
    Fact("smi-path", "mx-smi is on PATH, in /opt/mxdriver/bin or in /opt/maca/bin",
         checks.smi_path, "which mx-smi", "link it into /usr/local/bin"),
    Fact("smi-table", "The table of mx-smi has a known layout", checks.smi_table, "mx-smi"),
    Fact("smi-list", "mx-smi -L lists each board in a known layout", checks.smi_list, "mx-smi -L"),
    Fact("smi-details", "mx-smi answers each query for details in a known layout",
         checks.smi_details, "mx-smi --show-version"),
    Fact("smi-links", "mx-smi answers each query about MetaXLink in a known layout",
         checks.smi_links, "mx-smi mxlk --show-state"),
    Fact("gpu-order", "mx-smi numbers the GPUs in the order of their PCI addresses",
         checks.gpu_order, "mx-smi -L", "use PCI addresses in swift_container_gpus"),
    Fact("dies", "The two dies of a C588 share one PCI address",
         checks.dies, ACTIVE, "set swift_train_processes, and send a bug report"),
    Fact("rdma-files", "sysfs shows each active RDMA port's state, rate, link layer and counters",
         checks.rdma_files, "ls /sys/class/infiniband"),
    Fact("rdma-place", "Some RDMA adapters share a PCIe switch with a GPU",
         checks.rdma_place, "mx-smi topo -n", "set metax_rdma_adapters"),
    Fact("image-driver", "The driver and the image's MACA have the same three-part version, or a known pair",
         checks.image_driver, "site.yml", "set metax_driver_version if the test on the GPUs fails"),
    Fact("perf-path", "all_reduce_perf and its mpirun are at the known paths in the image",
         checks.perf_path, "accept.yml", "set metax_accept_perf_paths or metax_accept_perf_launcher"),
    Fact("apt-key", "The apt repository's key is public.gpg.key",
         NETWORK, "site.yml on a bare node", "set metax_driver_key_url"),
    Fact("driver-3.100", "MACA 3.10.1 takes a driver package of version 3.100.0",
         NETWORK, "preflight.yml -e metax_driver_version=3.100.0", "set metax_driver_version"),
    Fact("build-packages", "Building the module takes only the headers, dkms, gcc and make",
         INSTALLATION, "site.yml on a bare node", "set metax_driver_build_packages or metax_driver_headers_package"),
    Fact("run-file", "FILE.run -- -f installs unattended, also over another version and beside package holds",
         INSTALLATION, "upgrade_driver.yml with metax_driver_files", "set metax_driver_run_arguments"),
    Fact("ofed", "Installing Mellanox OFED can remove the driver",
         INSTALLATION, "modinfo metax after installing OFED", "install them in either order"),
    Fact("docker-packages", "Kylin, openEuler and their like take Docker's packages for CentOS",
         INSTALLATION, "site.yml on a bare node", "set docker_host_repository_release"),
    Fact("docker-version", "A Docker as old as metax_min_docker_version runs the images",
         "it takes such a Docker", "site.yml", "set metax_min_docker_version"),
    Fact("vendor-image", "MetaX's ms-swift image is in cr.metax-tech.com, and has its Python in /opt/conda",
         NETWORK, "site.yml with swift_image_ref", "set swift_image_ref, or PATH in swift_container_env"),
    Fact("image-works", "The image's torch computes on a driver of the same three-part version",
         LOAD, ACTIVE, "set metax_driver_version"),
    Fact("torch-devices", "torch finds one device for each die that mx-smi shows, and two for a C588",
         LOAD, ACTIVE, "set swift_train_processes, and send a bug report"),
    Fact("torch-address", "torch gives each device's PCI address", LOAD, "accept.yml", "go by torch's numbers"),
    Fact("repeatable", "A matrix product gives the same bits each time and on each GPU",
         LOAD, "accept.yml", "put accept_not_repeatable into metax_health_ignore"),
    Fact("perf-output", "all_reduce_perf prints its table as in one public log",
         LOAD, "accept.yml", "empty metax_accept_perf_paths"),
    Fact("thresholds", "Sound GPUs stay within the thresholds of acceptance",
         LOAD, "accept.yml", "set metax_accept_warning_percent and metax_accept_fault_percent"),
    Fact("swift-import", "ms-swift trains although the profile megatron keeps packages for another torch",
         LOAD, SMOKE, "set swift_image_patch_swift to false"),
    Fact("deepspeed", "MetaX's DeepSpeed suits the image's torch, also in a lean image",
         LOAD, "train.yml with --deepspeed", "unset swift_image_lean, and send a bug report"),
    Fact("busy", "A job keeps a device node open, so that the gate sees it",
         "it takes a job", "status.yml beside a job on the host"),
    Fact("kernel-cache", "MACA caches in ~/.metax/shadercache, and another version can use that cache",
         "it takes two images", "train.yml after a rollout", "empty the cache"),
    Fact("rdma-purpose", "The adapters beside the GPUs are for training, and the others for storage",
         "sysfs does not tell", "accept.yml on two nodes", "set metax_rdma_adapters"),
    Fact("unprivileged", "The GPUs and RDMA work in a container that has no privilege",
         LOAD, "accept.yml with swift_container_privileged false", "keep the container privileged"),
    Fact("confined", "The GPUs work under Docker's seccomp and AppArmor profiles",
         LOAD, "site.yml with swift_container_security_opts empty", "keep the default"),
    Fact("smi-faults", "mx-smi shows ECC errors, throttling and a degraded PCIe link as the parsers expect",
         "it takes a fault", "support_bundle.yml when a GPU has one"),
    Fact("error-words", "MetaX's libraries word their errors as CUDA and NCCL do, or name MACA or MCCL",
         "it takes a fault", "jobs.yml after a job has failed"),
]
# fmt: on


def judge(fact: Fact, seen: FirstDay, assumed: checks.Assumed) -> Verdict:
    try:
        if isinstance(fact.check, str):
            raise checks.Unseen(fact.check)
        return Verdict(HOLDS, fact.name, fact.check(seen, assumed))
    except checks.Differs as found:
        return Verdict(DIFFERS, fact.name, f"{found} -> {fact.remedy}")
    except checks.Unseen as why:
        return Verdict(NOT_CHECKED, fact.name, f"{why} -> {fact.command}")
