#!/bin/sh
# Linux as the host of a target that changes under it. The target has a file namespace (1), the
# listeners a (4420) and b (4421), and an allow-list.
# usage: live-change.sh NQN HOSTNQN STEERING_PORT
# shellcheck source=test/interop/guest/steps.sh
. /share/steps.sh
nqn=$1
hostnqn=$2
steering=http://$HOST_IP4:$3
hostid=00000000-0000-4000-8000-0000000000c1
controller=/dev/nvme0
disk=/dev/nvme0n1
added=/dev/nvme0n2
crash_nqn=$nqn-crash

# steer VERB [TEXT]
steer() {
  wget -q -O - "$steering/$1${2:+?$2}"
}

connect() {
  nvme connect -t tcp -a "$HOST_IP4" -s "$1" -n "$nqn" --hostnqn="$hostnqn" --hostid=$hostid \
    --reconnect-delay=1 --keep-alive-tmo=30
}

# stranger discover|connect [ARG...]
stranger() {
  nvme "$@" -t tcp -a "$HOST_IP4" -s 4420 --hostnqn=nqn.2026-12.local.nvmeof:stranger \
    --hostid=00000000-0000-4000-8000-0000000000c2
}

both_paths() {
  connect 4420
  eventually test -b $disk
  connect 4421
  eventually test -e /sys/block/nvme0c1n1
  cat /sys/block/nvme0c0n1/ana_state /sys/block/nvme0c1n1/ana_state
}

# shows FILE TEXT
shows() {
  eventually grep -x "$2" "$1"
}

add_namespace() {
  steer addNamespace size=8m,ana-group=2
  shows /sys/block/nvme0n2/size 16384
  eventually dd if=$added of=/dev/null bs=4096 count=1 iflag=direct
}

resize_namespace() {
  steer resizeNamespace nsid=2,size=24m
  shows /sys/block/nvme0n2/size 49152
  dd if=/dev/urandom of=$added bs=4096 seek=6143 count=1 oflag=direct
}

read_only_media() {
  steer addFault kind=read-only
  shows /sys/block/nvme0n2/ro 1
  steer clearFaults
  shows /sys/block/nvme0n2/ro 0
}

remove_namespace() {
  steer removeNamespace nsid=2
  eventually test ! -e /sys/block/nvme0n2
}

read_page() {
  dd if=$disk of=/dev/null bs=4096 skip="$1" count=1 iflag=direct
}

# under_fio REPORT COMMAND: the command runs while fio writes and verifies.
under_fio() {
  fio --name=verify --filename=$disk --size=8m --bsrange=4k-64k --rw=randwrite --direct=1 \
    --ioengine=libaio --iodepth=16 --verify=crc32c --verify_backlog=32 --verify_fatal=1 \
    --time_based --runtime=200 --output-format=json --output="/share/$1.json" &
  trap 'kill $!; wait $! || true' EXIT
  "$2"
}

fail_over() {
  steer busy a
  steer setAna listener=a,state=inaccessible
  steer busy b
  shows /sys/block/nvme0c0n1/ana_state inaccessible
  # For a while there is no path at all.
  steer setAna listener=b,state=change
  shows /sys/block/nvme0c1n1/ana_state change
  steer setAna listener=a,state=optimized
  steer busy a
  steer setAna listener=b,state=non-optimized
  steer removeListener a
  steer busy b
  steer addListener "tcp://$HOST_IP4:4420,name=a"
  steer busy a
  steer addFault kind=reset
  steer busy a
}

restart() {
  steer busy a
  steer restart
  steer busy a
}

# Prints the guest's uptime before and after a read that is twice told to come back in a second.
read_with_retry_delays() {
  steer addFault status=command-interrupted,retry-delay=1s,opcode=read,count=2 >/dev/null
  cut -d ' ' -f 1 /proc/uptime
  read_page 0 2>/dev/null
  cut -d ' ' -f 1 /proc/uptime
}

# The host gives this controller up as soon as it is lost, as if it had lost its own power too.
attach_for_crash() {
  nvme connect -t tcp -a "$HOST_IP4" -s 4420 -n "$crash_nqn" --ctrl-loss-tmo=0 --keep-alive-tmo=30
  eventually sh -c 'test -b /dev/nvme*n1'
}

# Makes 32 writes that nothing flushes, and then a file that is listed once fsync has returned.
write_round() {
  dd if=/tmp/source of=/mnt/unsynced bs=4k count=32 oflag=direct conv=notrunc &&
    dd if=/tmp/source of="/mnt/file$1" bs=128k conv=fsync &&
    echo "/mnt/file$1" >>/tmp/synced
}

write_until_power_loss() {
  attach_for_crash
  mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,nodiscard /dev/nvme*n1
  mount -t ext4 -o commit=600 /dev/nvme*n1 /mnt
  dd if=/dev/urandom of=/tmp/source bs=128k count=1 iflag=fullblock
  for round in 1 2 3 4 5; do write_round $round; done
  # The power goes in the next round's fsync, as the journal is being written.
  steer addFault "kind=power-loss,subsystem=$crash_nqn,opcode=write,skip=33,count=1"
  if write_round 6; then return 1; fi
  umount /mnt
  # The controller outlasts its disk, and until it has gone nvme-cli says "already connected".
  eventually sh -c "! grep -qs '$crash_nqn' /sys/class/nvme/*/subsysnqn"
}

check_synced_files() {
  attach_for_crash
  mount -t ext4 /dev/nvme*n1 /mnt
  while read -r file; do cmp /tmp/source "$file" && echo "$file is intact"; done </tmp/synced
  umount /mnt
}

# time_far_disk TRANSPORT: fio's report of reads and writes of 8 KiB, one at a time, over 4,000 km.
time_far_disk() {
  nvme disconnect-all
  eventually sh -c '! test -e /dev/nvme*n1'
  steer emulate "$1,4000000" >/dev/null
  connect 4420 >/dev/null
  eventually sh -c 'test -b /dev/nvme*n1'
  fio --name=far --filename="$(echo /dev/nvme*n1)" --rw=randrw --bs=8k --direct=1 --number_ios=24 \
    --output-format=json
}

# Prints the guest's uptime before and after a write that meets a modelled link which is down for 2 s.
write_through_failure() {
  steer failInModel target-1-port-1 >/dev/null
  cut -d ' ' -f 1 /proc/uptime
  (sleep 2 && steer restoreInModel target-1-port-1 >/dev/null) &
  dd if=/dev/zero of="$(echo /dev/nvme*n1)" bs=4k count=1 oflag=direct 2>/dev/null
  cut -d ' ' -f 1 /proc/uptime
}

modprobe -a nvme-tcp ext4 crc32c_generic
eventually steer status >/dev/null

step stranger-discover stranger discover -o json
step stranger-connect stranger connect -n "$nqn"
step discover nvme discover -t tcp -a "$HOST_IP4" -s 4420 --hostnqn="$hostnqn" --hostid=$hostid -o json
step connect both_paths

step add add_namespace
step ana-log nvme ana-log $controller -o json
step resize resize_namespace
step read-only read_only_media
step remove remove_namespace

steer addFault status=unrecovered-read-error,opcode=read,lba=2050-4095 >/dev/null
step good-read read_page 255
step bad-read read_page 256
step faults steer clearFaults
step mended-read read_page 256
step error-log nvme error-log $controller -o json
steer addFault kind=health,warning=spare >/dev/null
step smart-log nvme smart-log $controller -o json
step status steer status
steer clearFaults >/dev/null

step resv-register nvme resv-register $disk --nrkey=0xabc --rrega=0
step resv-acquire nvme resv-acquire $disk --crkey=0xabc --rtype=2 --racqa=0
step resv-held nvme resv-report $disk --eds -o json
step resv-write dd if=/dev/zero of=$disk bs=4096 count=1 oflag=direct
step resv-wrong-key nvme resv-release $disk --crkey=0xbad --rtype=2 --rrela=0
step resv-release nvme resv-release $disk --crkey=0xabc --rtype=2 --rrela=0
step resv-released nvme resv-report $disk --eds -o json
step resv-notif-log nvme resv-notif-log $controller -o json

step retry-delay read_with_retry_delays
step retry-faults steer clearFaults

step failover under_fio failover fail_over
step restart under_fio restart restart
step disconnect nvme disconnect -n "$nqn"

# shellcheck source=test/interop/guest/discovery.sh
. /share/discovery.sh
# shellcheck source=test/interop/guest/management.sh
. /share/management.sh

# shellcheck source=test/interop/guest/formats.sh
. /share/formats.sh

# shellcheck source=test/interop/guest/zones.sh
. /share/zones.sh

steer addSubsystem "$crash_nqn" >/dev/null
steer addNamespace "subsystem=$crash_nqn,size=32m,volatile-cache" >/dev/null
steer clearFaults >/dev/null
steer addFault status=connect-invalid-host,opcode=connect,count=1 >/dev/null
step connect-fault attach_for_crash
step power-loss write_until_power_loss
step synced-files check_synced_files
step e2fsck sh -c 'e2fsck -fn /dev/nvme*n1'
step losses steer listFaults

step far-fc time_far_disk fc
step far-tcp time_far_disk tcp
step model-failure write_through_failure
step dmesg dmesg
