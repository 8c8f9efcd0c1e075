#!/bin/sh
# The guest's script: makes the RDMA device, and runs run-plan.sh in the tree that make-root made.
# usage: enter.sh tcp|rxe|siw FOLDER
set -e
dmesg -n 1 # each test keeps its own kernel log
# QEMU translates a program anew for each address that it runs at, which makes a start thrice as slow.
echo 0 >/proc/sys/kernel/randomize_va_space
# siw picks its port with no regard to TCP's, and fails on one that a control call left in TIME-WAIT.
echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets
modprobe -a loop ext4 crc32c_generic crc32_generic sha512_generic tls gcm ctr ghash-generic
[ "$1" = tcp ] || rdma link add "${1}0" type "$1" netdev eth0

mount -t ext4 -o loop,ro /share/root.img /mnt
mkdir /dev/shm /dev/char
for folder in proc sys dev share etc/nvme; do mount -o rbind "/$folder" "/mnt/$folder"; done
for folder in tmp run mnt dev/shm; do mount -t tmpfs tmpfs "/mnt/$folder"; done
exec chroot /mnt /usr/bin/env PATH=/usr/sbin:/usr/bin /bin/bash "$2/guest/run-plan.sh" "$@"
