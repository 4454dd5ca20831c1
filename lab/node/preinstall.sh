#!/bin/sh
# What an integrator did before us. Arguments: the mirror's address, then packages.
set -eu
mirror=$1
shift
timeout 120 systemctl is-system-running --wait >/dev/null || true
if command -v dnf >/dev/null; then
    printf '[docker-ce-stable]\nname=Docker\nbaseurl=http://%s/docker/linux/centos/9/$basearch/stable\ngpgcheck=0\n' \
        "$mirror" >/etc/yum.repos.d/docker-ce.repo
    dnf -qy install "$@"
else
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
fi
if [ -e /usr/lib/systemd/system/docker.service ]; then
    systemctl enable --now docker
fi
