# shellcheck shell=bash
# Sourced by each step of the Dockerfiles, with the Python installer (pip or uv) as its argument.
set -euo pipefail
INSTALLER=$1
RECORDS=/etc/swift-image
CONSTRAINTS=$RECORDS/constraints.txt
export PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore GIT_TERMINAL_PROMPT=0

PYPI_URL=${PYPI_URL-${UV_INDEX_URL:-}}
VENDOR_PYPI_URL=${VENDOR_PYPI_URL-${UV_EXTRA_INDEX_URL:-}}

# pip ignores a plain-HTTP index unless told otherwise. HTTPS ones keep their certificate check.
for index in "$PYPI_URL" "$VENDOR_PYPI_URL"; do
    if [[ $index =~ ^http://([^/]+) ]]; then export PIP_TRUSTED_HOST="${PIP_TRUSTED_HOST:-} ${BASH_REMATCH[1]}"; fi
done
if [ -n "$PYPI_URL" ]; then export PIP_INDEX_URL=$PYPI_URL; fi

# Build secrets: all optional, and in no layer. The third, netrc, is mounted where the tools look for it.
# shellcheck disable=SC1091
if [ -s /run/secrets/proxy ]; then . /run/secrets/proxy; fi
CA_FILE=
if [ -s /run/secrets/ca ]; then
    CA_FILE=/tmp/ca.pem
    for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /run/secrets/ca; do
        if [ -e $file ]; then cat $file && echo; fi
    done >$CA_FILE
    export SSL_CERT_FILE=$CA_FILE PIP_CERT=$CA_FILE GIT_SSL_CAINFO=$CA_FILE CURL_CA_BUNDLE=$CA_FILE
    # pip's newer trust store fails on a mirror that is named by its IP address; an older pip rejects the switch.
    if [ "$INSTALLER" = uv ]; then pip_python=/usr/bin/python3; else pip_python=python; fi
    if $pip_python -m pip --use-deprecated=legacy-certs --version >/dev/null 2>&1; then
        export PIP_USE_DEPRECATED=legacy-certs
    fi
fi

step() { echo "== $1"; }
fail() { echo "$1" >&2 && exit 1; }
clear_tmp() { cd / && find /tmp -mindepth 1 -delete; }
image_tool() { python /tools/image_tool.py "$@"; }

# apt_install PACKAGE...; /tmp/sources, if it is there, replaces the base image's repositories.
apt_install() {
    local apt=(apt-get -q -o Acquire::http::Timeout=60 -o Dir::State::Lists=/tmp/lists -o Dir::Cache=/tmp/apt)
    if [ -e /tmp/sources ]; then apt+=(-o Dir::Etc::SourceList=/tmp/sources -o Dir::Etc::SourceParts=-); fi
    apt+=(-o Dir::Etc::netrc=/root/.netrc ${CA_FILE:+-o "Acquire::https::CaInfo=$CA_FILE"})
    mkdir -p /tmp/lists/partial /tmp/apt/archives/partial
    "${apt[@]}" update
    DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --yes --no-install-recommends --no-upgrade "$@"
}

# vendor_repository ID URL [KEY_URL]
vendor_repository() {
    printf '[%s]\nname=%s\nbaseurl=%s\n' "$1" "$1" "$2"
    if [ -n "${3:-}" ]; then printf 'gpgcheck=1\ngpgkey=%s\n' "$3"; else echo gpgcheck=0; fi
} >>/tmp/vendor.repo

# dnf_install PACKAGE...; /tmp/sources as for apt_install.
dnf_install() {
    local folders=/tmp
    if [ -e /tmp/sources ]; then cp /tmp/sources /tmp/site.repo; else folders+=,/etc/yum.repos.d; fi
    # dnf does not read .netrc.
    for file in /tmp/*.repo; do
        if [ -s /root/.netrc ] && [ -e "$file" ]; then
            awk 'NR == FNR { login[$2] = "username=" $4 "\npassword=" $6; next }
                { print; split($0, part, "[/:]") }
                /^baseurl *=/ && part[4] in login { print login[part[4]] }' /root/.netrc "$file" >/tmp/with-logins
            mv /tmp/with-logins "$file"
        fi
    done
    dnf --assumeyes --setopt=reposdir=$folders --setopt=logdir=/tmp --setopt=keepcache=True \
        --setopt='*.skip_if_unavailable=False' ${CA_FILE:+"--setopt=sslcacert=$CA_FILE"} install "$@"
}

# fetch NAME URL TAG FOLDER [COMMIT]
fetch() {
    rm -rf "$4"
    git -c advice.detachedHead=false -c http.lowSpeedLimit=1000 -c http.lowSpeedTime=300 \
        clone --quiet --depth 1 --branch "$3" -- "$2" "$4"
    local commit
    commit=$(git -C "$4" rev-parse HEAD)
    if [[ $commit != "${5:-}"* ]]; then
        fail "$1 $3 is commit $commit, not $5: set swift_image_pins.$1_commit if you trust it"
    fi
    mkdir -p $RECORDS/commits
    echo "$commit" >"$RECORDS/commits/$1"
}

# Leaves a source tree as people want it in the image: no history and no build products.
tidy() {
    git -C "$1" clean -xdfq
    rm -rf "$1/.git"
}

# vLLM-metax names MetaX's index in its requirement files, which would get round a mirror.
drop_index_lines() { find "$1" -name '*.txt' -exec sed -i -E '/^(--(extra-)?index-url|--trusted-host|-i)[ =]/d' {} +; }

installer() {
    if [ "$INSTALLER" = uv ]; then uv pip "$@"; else python -m pip "$@"; fi
}

install() {
    mkdir -p $RECORDS
    touch $CONSTRAINTS
    installer install --constraint $CONSTRAINTS "$@"
}

# The packages themselves can come only from MetaX's index, whatever the general one offers; what they need from both.
install_from_vendor() {
    (
        export PIP_INDEX_URL=$VENDOR_PYPI_URL PIP_EXTRA_INDEX_URL=$VENDOR_PYPI_URL UV_INDEX_URL=$VENDOR_PYPI_URL
        install --no-deps "$@"
    )
    install --extra-index-url "$VENDOR_PYPI_URL" "$@"
}

# hold [REQUIREMENT...]: from here on no install may replace MetaX's torch or break these requirements.
hold() {
    mkdir -p $RECORDS
    image_tool constraints "$@" >$CONSTRAINTS
}

release_hold() { rm -f $CONSTRAINTS; }

# settle [PACKAGE...]: run in the step that installed, so that what goes leaves no bytes in a layer.
settle() {
    local yes=(--yes) cap
    if [ "$INSTALLER" = uv ]; then yes=(); fi
    if [ $# -gt 0 ]; then installer uninstall --quiet "${yes[@]}" "$@"; fi
    cap=$(image_tool pyarrow-cap)
    if [ -n "$cap" ]; then install "$cap"; fi
}
