"""The options of `docker run` in ms-swift's MetaX guide. A node of the lab cannot raise memlock."""

UPSTREAM = (
    "-d -it --net=host --uts=host --ipc=host --privileged=true --group-add video --shm-size 100gb "
    "--ulimit memlock=65536 --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--device=/dev/dri --device=/dev/mxcd"
)
