#!/bin/sh
# Installs what the lab needs from the operating system, or names what is missing.
set -eu
PATH=$PATH:/usr/sbin:/sbin
has() { command -v "$1" >/dev/null 2>&1; }

if [ "$(uname -s)" != Linux ]; then
    echo "The lab needs Linux, because it reaches its containers by address. Run it in a Linux VM." >&2
    exit 1
fi

missing=
has dockerd || { has docker && timeout 20 docker version >/dev/null 2>&1; } || missing="$missing docker.io"
has ssh-keygen || missing="$missing openssh-client"
has mmdebstrap || missing="$missing mmdebstrap"
has git || missing="$missing git"
[ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || missing="$missing debian-archive-keyring"
python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! has apt-get; then
    echo "The lab needs these packages (Debian's names):$missing. Install them, then run this again." >&2
    exit 1
fi

echo "Installing:$missing"
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
# One dead third-party repository is no reason to stop; the install says so if it matters.
timeout 300 apt-get -qq update || echo "Some package lists could not be refreshed." >&2
# shellcheck disable=SC2086
timeout 1200 apt-get -qq install --yes --no-remove --no-install-recommends $missing >/dev/null
