#!/bin/sh
# Linux as the host of a target that has a memory namespace (1) and a file namespace (2).
# usage: host.sh NQN IPV4_PORT IPV6_PORT [tcp|rxe|siw|siw-crc]
# shellcheck source=test/interop/guest/steps.sh
. /share/steps.sh
# shellcheck source=test/interop/guest/administration.sh
. /share/administration.sh
# shellcheck source=test/interop/guest/verbs.sh
. /share/verbs.sh
use_link "${4:-tcp}"
nqn=$1
ipv4="-t $transport -a $HOST_IP4 -s $2"
ipv6="-t $transport -a $HOST_IP6 -s $3"
controller=/dev/nvme0
memory=/dev/memory-namespace
file=/dev/file-namespace

# link_namespace NSID LINK: Linux scans namespaces in parallel, and numbers them as they finish.
link_namespace() {
  device=$(grep -lx "$1" /sys/block/nvme0n*/nsid | cut -d/ -f4)
  test -b "/dev/$device" && ln -sf "$device" "$2"
}

connect() {
  nvme connect -n "$nqn" "$@"
  eventually link_namespace 1 $memory
  eventually link_namespace 2 $file
}

disconnect() {
  nvme disconnect -n "$nqn"
  eventually test ! -e $controller
}

# verify DEVICE BLOCK_SIZES SIZE
verify() {
  fio --name=verify --filename="$1" --bsrange="$2" --size="$3" --rw=randwrite --direct=1 \
    --ioengine=libaio --iodepth=16 --verify=crc32c --output-format=json
}

# Writes of up to 16 KiB (4 KiB on RDMA) travel in the capsule; the target asks for larger ones.
verify_both_ways() {
  step "$1-small" verify $memory 512-16k 2m
  step "$1-large" verify $file 32k-1m 8m
}

ext4() {
  mkfs.ext4 -q -F "$1"
  mount -t ext4 "$1" /mnt
  cp -r tree /mnt/
  umount /mnt
  blockdev --flushbufs "$1"
  mount -t ext4 "$1" /mnt
  diff -r tree /mnt/tree
  umount /mnt
  e2fsck -fn "$1"
}

# eight_blocks read|write|compare FILE
eight_blocks() {
  nvme "$1" $memory --start-block=64 --block-count=7 --data-size=4096 --data="$2"
}

# clears COMMAND [ARG...]: the command must turn the eight blocks into zeroes.
clears() {
  eight_blocks write pattern
  "$@"
  eight_blocks read back
  cmp back zeroes
}

# The eight blocks are put together from two halves that lie elsewhere.
copy_halves() {
  nvme write $memory --start-block=200 --block-count=7 --data-size=4096 --data=pattern
  clears nvme write-zeroes $memory --start-block=64 --block-count=7
  nvme copy $memory --sdlba=64 --slbs=200,204 --blocks=3,3
  eight_blocks compare pattern
}

# The read must fail, and a write must mend the block.
uncorrectable() {
  nvme write-uncor $memory --start-block=66 --block-count=0
  if eight_blocks read back; then return 1; fi
  compare_with pattern
}

# Prints the image's NUSE with 4 MiB written, and again once they are zeroed with Deallocate.
utilization() {
  dd if=/dev/urandom of=$file bs=1M count=4 oflag=direct conv=fsync status=none
  nvme id-ns $file | grep ^nuse
  nvme write-zeroes $file --start-block=0 --block-count=1023 --deac
  nvme id-ns $file | grep ^nuse
}

compare_with() {
  eight_blocks write pattern
  eight_blocks compare "$1"
}

reset() {
  eight_blocks write pattern
  nvme reset $controller
  eventually grep -x live /sys/class/nvme/nvme0/state
  eight_blocks compare pattern
}

# A lapse on either side would end the association, and the next would have another CNTLID.
idle() {
  cat /sys/class/nvme/nvme0/cntlid
  sleep "$1"
  eight_blocks read back
  cat /sys/class/nvme/nvme0/cntlid
}

# shellcheck disable=SC2086 # each address is several arguments
discovery_steps() {
  step ipv4-discover nvme discover $ipv4
  step ipv4-discover-json nvme discover $ipv4 -o json
  step ipv6-discover nvme discover $ipv6
  step ipv6-discover-json nvme discover $ipv6 -o json
}

# discard_whole DEVICE MIB
discard_whole() {
  dd if=/dev/urandom of="$1" bs=1M seek=$(($2 - 1)) count=1 oflag=direct status=none
  blkdiscard -f "$1"
  test "$(dd if="$1" bs=1M iflag=direct status=none | md5sum)" = \
    "$(dd if=/dev/zero bs=1M count="$2" status=none | md5sum)"
}

# shellcheck disable=SC2086 # each address is several arguments
tcp_steps() {
  step ipv4-connect connect $ipv4
  verify_both_ways ipv4
  step ext4-memory ext4 $memory
  step id-ctrl nvme id-ctrl $controller -o json
  step id-ns-1 nvme id-ns $memory -o json
  step id-ns-2 nvme id-ns $file -o json
  step ns-descs nvme ns-descs $memory -o json
  step list-ns nvme list-ns $controller -o json
  step verify nvme verify $file --start-block=0 --block-count=8191 --force-unit-access
  step write-zeroes clears nvme write-zeroes $memory --start-block=64 --block-count=7
  step dsm clears nvme dsm $memory --ad --slbs=64,68 --blocks=4,4
  step discard clears blkdiscard -o 32768 -l 4096 $memory
  step discard-file discard_whole $file 32
  step utilization utilization
  step copy copy_halves
  step write-uncor uncorrectable
  step compare-match compare_with pattern
  step compare-mismatch compare_with zeroes
  step flush nvme flush $file
  step smart-log nvme smart-log $controller -o json
  step error-log nvme error-log $controller -o json
  step fw-log nvme fw-log $controller
  step effects-log nvme effects-log $controller --csi=0
  step all-effects-logs nvme effects-log $controller
  step get-feature nvme get-feature $controller --feature-id=0x0f
  step reset reset
  administration_steps
  step ipv4-disconnect disconnect

  step ipv4-digests-connect connect $ipv4 --hdr-digest --data-digest
  verify_both_ways ipv4-digests
  step ipv4-digests-disconnect disconnect

  step ipv6-connect connect $ipv6 --keep-alive-tmo=3
  verify_both_ways ipv6
  step idle idle 8
  step ipv6-disconnect disconnect

  step no-sqflow-connect connect $ipv4 --disable-sqflow
  verify_both_ways no-sqflow
  step no-sqflow-disconnect disconnect

  step ipv6-digests-connect connect $ipv6 --hdr-digest --data-digest
  verify_both_ways ipv6-digests
  step ext4-file ext4 $file
  step ipv6-digests-disconnect disconnect

  step verbs verb_steps "$nqn" $ipv4
}

# shellcheck disable=SC2086 # each address is several arguments
rdma_steps() {
  step ipv4-connect connect $ipv4
  verify_both_ways ipv4
  step dsm clears nvme dsm $memory --ad --slbs=64,68 --blocks=4,4
  step discard clears blkdiscard -o 32768 -l 4096 $memory
  step compare-mismatch compare_with zeroes
  step reset reset
  step ipv4-disconnect disconnect

  step ipv6-connect connect $ipv6
  step ipv6-small verify $memory 512-16k 2m
  step ipv6-disconnect disconnect
}

modprobe -a "nvme-$transport" ext4 crc32c_generic
mkdir tree
head -c 3000000 /dev/urandom >tree/large
for size in 1 511 4096 20000 131073; do head -c $size /dev/urandom >tree/$size; done
head -c 4096 /dev/urandom >pattern
head -c 4096 /dev/zero >zeroes
eventually test -s /share/server.output
dmesg -c >/dev/null

# With no neighbour entry yet, an RDMA connect can stall for seconds.
for address in "$HOST_IP4" "$HOST_IP6"; do ping -c 1 -W 1 "$address" >/dev/null; done

discovery_steps
"${transport}_steps"
step kernel-log dmesg -r
