#!/bin/sh
# PID 1 of the container that holds the VM. Arguments as for a node; the guest's port 22 is the container's.
set -eu
mirror=$3
ip route del default 2>/dev/null || true

cd /guest
rm -f .dockerenv etc/apt/sources.list.d/*
cp -r /opt/lab opt/
install -d -o ops -m 700 home/ops/.ssh
install -o ops -m 600 /opt/lab/key.pub home/ops/.ssh/authorized_keys
echo "deb [trusted=yes] http://$mirror/os/deb stable main" >etc/apt/sources.list
echo '/dev/vda / ext4 defaults 0 0' >etc/fstab
hostname >etc/hostname
echo "127.0.0.1 localhost $(hostname)" >etc/hosts
cat >etc/systemd/system/lab.service <<'UNIT'
[Unit]
Description=The network, and the simulated GPUs on the PCI bus
After=systemd-udev-trigger.service
Before=docker.service ssh.service

[Service]
Type=oneshot
Environment=PYTHONPATH=/opt/lab
ExecStart=sh -ec 'udevadm settle; ip link set eth0 up; ip address add 10.0.2.15/24 dev eth0; ip route add default via 10.0.2.2'
ExecStart=sh -ec 'mkdir -p /run/lab/pci; python3 -B -m sim.kernel vm; mount --bind /run/lab/pci /sys/bus/pci/devices'
UNIT
ln -sf ../lab.service etc/systemd/system/multi-user.target.wants/
mkfs.ext4 -q -F -d /guest /disk 8G

case $(uname -m) in
x86_64) machine="-machine pc -cpu qemu64" console=ttyS0 ;;
*) machine="-machine virt -cpu cortex-a72" console=ttyAMA0 ;;
esac
# shellcheck disable=SC2086
exec "qemu-system-$(uname -m)" $machine -accel tcg,thread=multi -smp 2 -m 3G -nographic -vga none \
    -kernel boot/vmlinuz-* -initrd boot/initrd.img-* \
    -append "root=/dev/vda rw console=$console net.ifnames=0 mitigations=off quiet" \
    -drive file=/disk,format=raw,if=virtio,cache=unsafe -device pci-testdev \
    -netdev user,id=lab,hostfwd=tcp::22-:22 -device virtio-net-pci,netdev=lab,romfile=
