#!/bin/sh
# Runs on a node. `save` notes its containers, images and state, and `restore` undoes what a test did to them.
# `restore` prints `intact`, `relaunch` if it had to remove the saved containers too, or `lost` if an image is gone.
set -eu
saved=/var/lib/lab-snapshot state=/var/lib/metax-fleet

images() { docker images --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}' | grep -v '<none>' | sort; }

describe() {
    while read -r id; do
        docker inspect --format '{{.Name}} {{.State.Running}} {{.State.StartedAt}}' "$id" 2>&1 || true
        docker diff "$id" 2>&1 | grep -v __pycache__ | grep -v '^C' | sort
    done <$saved/ids
}

if [ "$1" = save ]; then
    rm -rf $saved
    mkdir $saved
    docker ps -aq --no-trunc >$saved/ids
    describe >$saved/containers
    images >$saved/images
    cp -a $state $saved/state
    exit
fi

systemctl stop trap metax-monitor.timer metax-monitor.service 2>/dev/null || true
systemctl start ssh
grep -lz ^METAX_JOB= /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3 | xargs -r kill -KILL 2>/dev/null || true
rm -rf /run/hooks /run/lab/module-in-use /dev/shm/lab-faults /srv/swift/output/* /srv/swift/cache/* /srv/shared/output
/usr/local/sbin/lab-kernel sync
# A builder's registry has its folder mounted, so that one has to stay.
find $state -mindepth 1 -maxdepth 1 ! -name registry -exec rm -rf {} +
cp -a $saved/state/. $state/
[ ! -d $state/monitor ] || systemctl start metax-monitor.timer metax-monitor.service

verdict=intact
if [ "$(describe)" != "$(cat $saved/containers)" ]; then
    verdict=relaunch
    : >$saved/ids
    rm -rf $state/containers $state/compose
fi
docker ps -aq --no-trunc | grep -vxFf $saved/ids | xargs -r docker rm -f >/dev/null
images | comm -23 - $saved/images | cut -d' ' -f1 | xargs -r docker rmi >/dev/null
[ "$(images)" = "$(cat $saved/images)" ] || verdict=lost
echo $verdict
