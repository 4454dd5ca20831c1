ARG BASE
FROM ${BASE}
# The libraries and helpers here are those that the lab's Docker packages expect to find.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      adduser dbus iproute2 iptables libseccomp2 locales openssh-server sudo systemd systemd-sysv tini \
 && localedef -i zh_CN -f UTF-8 zh_CN.UTF-8 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# These units would act on the kernel that the nodes share with the machine, or run at random times.
RUN systemctl mask systemd-udevd.service systemd-udev-trigger.service systemd-sysctl.service \
      systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-modules-load.service modprobe@.service \
      systemd-logind.service systemd-random-seed.service systemd-pstore.service getty.target console-getty.service \
      sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
      apt-daily.timer apt-daily-upgrade.timer fstrim.timer dpkg-db-backup.timer \
 && sed -i '/pam_systemd/d' /etc/pam.d/common-session \
 && useradd --create-home --shell /bin/bash ops \
 && echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops \
 && rm -f /usr/sbin/policy-rc.d
STOPSIGNAL SIGRTMIN+3
