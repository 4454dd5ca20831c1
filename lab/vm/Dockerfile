ARG NODE
FROM ${NODE} AS guest
RUN apt-get update && arch=$(dpkg --print-architecture) \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      dkms docker-cli docker.io gcc kmod "linux-headers-cloud-$arch" "linux-image-cloud-$arch" python3-requests udev \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /usr/bin/dnf* /usr/bin/rpm* \
 && systemctl unmask systemd-udevd.service systemd-udev-trigger.service systemd-sysctl.service \
      systemd-modules-load.service modprobe@.service

FROM ${NODE}
RUN apt-get update \
 && case $(uname -m) in x86_64) qemu=qemu-system-x86 ;; *) qemu=qemu-system-arm ;; esac \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends e2fsprogs $qemu \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY --from=guest / /guest
STOPSIGNAL SIGTERM
