#!/bin/sh
# Makes a forky node the nearest thing to a host with dnf 5 and Docker 29.
set -eu
ln -s dnf5 /usr/bin/dnf
# Debian turns on a plugin that copies each package into a local repository, and that fails without createrepo_c.
printf '[main]\nname = local\nenabled = 0\n' >/etc/dnf/libdnf5-plugins/local.conf
mkdir -p /etc/docker /etc/systemd/system/containerd.service.d
echo '{"features": {"containerd-snapshotter": true}}' >/etc/docker/daemon.json
printf '[Service]\nLimitNOFILE=1024:%s\n' "$(ulimit -Hn)" >/etc/systemd/system/containerd.service.d/nofile.conf
