#!/bin/sh
# Puts Debian's promtool into .venv/bin. Installing its package would start a Prometheus server.
set -eu
bin=$(cd "$(dirname "$0")/../.venv/bin" && pwd)
command -v promtool >/dev/null 2>&1 && exit 0
if ! command -v apt-get >/dev/null 2>&1; then
    echo "promtool is not installed, so the test of the Prometheus export will be skipped." >&2
    exit 0
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial
apt="timeout 600 apt-get -qq -o Dir::State::Lists=$scratch/lists -o Dir::Cache=$scratch -o APT::Sandbox::User=$(id -un)"
$apt update || true
# Newer releases have it in a package of its own.
$apt download promtool 2>/dev/null || $apt download prometheus
dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
mv usr/bin/promtool "$bin"
