#!/bin/sh
# PID 1 of a node until systemd takes over. Arguments: deb, rpm or light, the number of GPUs, the mirror's address.
set -eu
family=$1 gpus=$2 mirror=$3

first_boot() {
    chown -R root:root /opt/lab
    chmod -R a+rX /opt/lab
    install -d -o ops -m 700 /home/ops/.ssh
    install -o ops -m 600 /opt/lab/key.pub /home/ops/.ssh/authorized_keys
    printf '#!/bin/sh\nPYTHONPATH=/opt/lab exec python3 -BS -m sim.kernel "${0##*/}" "$@"\n' >/usr/local/sbin/lab-kernel
    chmod 755 /usr/local/sbin/lab-kernel
    python3 -m compileall -q /opt/lab/sim
    ln -sf /usr/local/sbin/lab-kernel /usr/sbin/modprobe
    install /opt/lab/node/modinfo /usr/sbin/
    install /opt/lab/node/dmesg /usr/bin/
    echo "$gpus" >/etc/lab-gpus
    # The stand-in packages expect a merged /usr, which bullseye lacks.
    [ -L /lib ] || ln -s ../usr/lib/modules /lib/modules
    if grep -q forky /etc/os-release; then
        sh /opt/lab/node/forky.sh
    fi
    rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*
    if [ "$family" = rpm ]; then
        rm /etc/os-release /etc/debian_version /usr/bin/apt* /usr/bin/dpkg*
        printf '%s\n' 'NAME="Rocky Linux"' ID=rocky 'ID_LIKE="rhel centos fedora"' 'VERSION_ID="9.6"' \
            'PRETTY_NAME="Rocky Linux 9.6 (lab stand-in)"' >/etc/os-release
        mkdir -p /etc/yum.repos.d /etc/dnf/vars
        echo 9 >/etc/dnf/vars/releasever
        printf '[os]\nname=OS\nbaseurl=http://%s/os/rpm/\ngpgcheck=0\n' "$mirror" >/etc/yum.repos.d/os.repo
    else
        rm -f /usr/bin/dnf* /usr/bin/rpm*
        echo "deb [trusted=yes] http://$mirror/os/deb stable main" >/etc/apt/sources.list
        if grep -q bullseye /etc/os-release; then
            sed -i s,os/deb,os/deb-bullseye, /etc/apt/sources.list
        fi
    fi
}

# No route and no resolver: nothing on a node can reach past the lab.
ip route del default 2>/dev/null || true
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
[ -e /etc/lab-gpus ] || first_boot

awk '$2 ~ "^/sys/fs/cgroup" {print $2}' /proc/mounts | while read -r path; do
    mount -o remount,bind,rw "$path"
done
# Since version 258, systemd does not boot on cgroup v1. There it gets the machine's v2 tree, which has no controllers.
if [ "$(systemctl --version | awk 'NR == 1 {print $2}')" -ge 258 ] && [ ! -e /sys/fs/cgroup/cgroup.procs ]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
fi
mount --make-rshared /
mkdir -p /run/lab/pci /run/lab/module
mount --bind /run/lab/pci /sys/bus/pci/devices
mount --bind /run/lab/module /sys/module
if [ "$family" = light ]; then
    # A driver and sshd, without systemd or Docker.
    mkdir -p "/lib/modules/$(uname -r)/extra" /run/sshd
    echo 3.9.10 >"/lib/modules/$(uname -r)/extra/metax.ko"
    printf '#!/usr/bin/python3 -BIS\nimport sys\nsys.path.insert(0, "/opt/lab")\nfrom sim.mx_smi import main\nmain()\n' >/usr/bin/mx-smi
    chmod 755 /usr/bin/mx-smi
    /usr/local/sbin/lab-kernel boot
    exec tini -- /usr/sbin/sshd -D
fi
/usr/local/sbin/lab-kernel boot
exec /sbin/init
