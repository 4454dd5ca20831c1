ARG NODE
FROM ${NODE}
# What a site runs beside us. Nothing starts until a test has configured it.
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod 755 /usr/sbin/policy-rc.d \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      munge slurm-client slurmctld slurmd prometheus prometheus-alertmanager prometheus-node-exporter \
 && systemctl disable munge slurmctld slurmd prometheus prometheus-alertmanager prometheus-node-exporter \
 && rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
