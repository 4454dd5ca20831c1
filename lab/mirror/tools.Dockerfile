ARG BASE
FROM ${BASE}
# Taken before anything is added: the first layer of the stand-in base images.
RUN mkdir /inputs \
 && tar -C / --one-file-system --exclude=./inputs --exclude=./.dockerenv --exclude='./etc/hosts' \
      --exclude='./etc/hostname' --exclude='./etc/resolv.conf' --exclude='./sys' --exclude='./proc' -cf - . \
    | gzip -1 >/inputs/rootfs.tar.gz
# Real Debian packages that nodes and builds install from the lab's distribution repository. An offline bundle also
# takes all that they depend on.
RUN apt-get update \
 && apt-get install -y --no-install-recommends --download-only python3-requests \
 && mkdir /inputs/debs && cd /inputs/debs && mv /var/cache/apt/archives/*.deb . \
 && apt-get download containerd docker-buildx docker-cli docker-compose docker.io git runc \
 && mkdir -p /inputs/closure/partial \
 && apt-get install -y --no-install-recommends --download-only -oDir::State::status=/dev/null \
      -oDir::Cache::archives=/inputs/closure docker-buildx docker-cli docker.io make python3-requests \
 && for deb in *.deb; do rm -f "/inputs/closure/${deb%%_*}"_*; done \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      apt-utils createrepo-c docker-registry fcgiwrap gnupg makeself nginx-light tinyproxy-bin \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY wheels /inputs/wheels
