"""Stand-ins for modprobe and dkms. They keep sysfs, /dev and the kernel log in step with the simulated server."""

import os
import re
import shutil
import stat
import sys
from pathlib import Path

from . import adapters
from .faults import this_server

# Bind-mounted over their namesakes in /sys.
PCI = Path("/run/lab/pci")
LOADED = Path("/run/lab/module/metax")
MODULE_FILE = Path(f"/lib/modules/{os.uname().release}/extra/metax.ko")
KERNEL_LOG = Path("/run/lab/kernel-log")
PINNED = Path("/run/lab/module-in-use")
DRM_MAJOR, MXCD_MAJOR = 226, 506


def _device(path: Path, major: int, minor: int, present: bool) -> None:
    if not present:
        path.unlink(missing_ok=True)
    elif not path.exists():
        path.parent.mkdir(exist_ok=True)
        os.mknod(path, stat.S_IFCHR, os.makedev(major, minor))
        shutil.chown(path, "root", "video")
        path.chmod(0o660)


def sync(real_module: bool = False) -> None:
    """In the VM, the module itself makes the device nodes."""
    device = (lambda *_: None) if real_module else _device
    device(Path("/dev/mxcd"), MXCD_MAJOR, 0, LOADED.exists())
    server = this_server()
    KERNEL_LOG.write_text("".join(f"{line}\n" for line in server.kernel_log))
    adapters.sync(server.adapters)
    for gpu in server.gpus:
        folder = PCI / gpu.bus_id
        shutil.rmtree(folder, ignore_errors=True)
        if gpu.on_bus:
            folder.mkdir()
            for name, value in (("vendor", "0x9999"), ("device", "0x4001"), ("class", "0x038000")):
                (folder / name).write_text(value + "\n")
        driven = gpu.on_bus and gpu.bound and (real_module or LOADED.exists())
        # card0 belongs to a server's own display, so the numbers are not the GPU's index.
        for name, minor in ((f"card{gpu.index + 1}", gpu.index + 1), (f"renderD{gpu.index + 128}", gpu.index + 128)):
            device(Path("/dev/dri") / name, DRM_MAJOR, minor, driven and (gpu.has_render_node or minor < 128))
            if driven:
                (folder / "drm" / name).mkdir(parents=True)


def _unload() -> None:
    if PINNED.exists():
        sys.exit("modprobe: FATAL: Module metax is in use.")
    shutil.rmtree(LOADED, ignore_errors=True)
    sync()


def modprobe(args: list[str]) -> None:
    if args == ["-r", "metax"]:
        _unload()
    elif args == ["metax"] and LOADED.exists():
        return
    elif args != ["metax"] or not MODULE_FILE.exists():
        sys.exit(f"modprobe: FATAL: Module {args[-1]} not found in directory {MODULE_FILE.parent.parent}")
    else:
        options = "".join(path.read_text() for path in Path("/etc/modprobe.d").glob("*.conf"))
        size = ["4", *re.findall(r"^options metax .*pri_mem_sz=(\d+)", options, re.MULTILINE)][-1]
        if int(size) > 36:
            sys.exit("modprobe: ERROR: could not insert 'metax': Invalid argument")
        (LOADED / "parameters").mkdir(parents=True)
        (LOADED / "parameters/pri_mem_sz").write_text(f"{size}\n")
        (LOADED / "version").write_text(MODULE_FILE.read_text())
        sync()


def dkms(args: list[str]) -> None:
    pattern = "*" if args[0] == "autoinstall" else args[1].partition("/")[2]
    for sources in (path.parent for path in Path("/usr/src").glob(f"metax-linux-{pattern}/dkms.conf")):
        version = sources.name.rpartition("-")[2] + "\n"
        if args[0] == "remove":
            if MODULE_FILE.exists() and MODULE_FILE.read_text() == version:
                MODULE_FILE.unlink()
        elif "#error" in (sources / "metax.c").read_text() or not (MODULE_FILE.parents[1] / "build").is_dir():
            sys.exit("Error! Bad return status for module build")
        else:
            MODULE_FILE.parent.mkdir(exist_ok=True)
            MODULE_FILE.write_text(version)


def main(tool: str, args: list[str]) -> None:
    if tool == "modprobe":
        modprobe(args)
    elif tool == "dkms":
        dkms(args)
    elif tool == "vm":
        sync(real_module=True)
    elif args == ["boot"] and MODULE_FILE.exists():
        modprobe(["metax"])
    else:
        sync()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
