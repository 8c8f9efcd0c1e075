# shellcheck shell=dash
# shellcheck disable=SC2154 # the script that sources this sets $nqn
# Sourced by live-change.sh, with no controller connected. Linux uses a namespace of eight zones,
# each of 2,048 blocks, of which 1,536 can be written.
zones_nqn=$nqn-zones

attach_zoned() {
  steer addSubsystem "$zones_nqn"
  steer addNamespace "subsystem=$zones_nqn,size=8m,zoned,zone-size=1m,zone-capacity=768k,max-open=2,max-active=3"
  nvme connect -t tcp -a "$HOST_IP4" -s 4420 -n "$zones_nqn" --keep-alive-tmo=30
  eventually sh -c 'test -b /dev/nvme*n1'
}

describe_zoned() {
  cd "/sys/block/${zoned#/dev/}" || return
  cat ro queue/zoned queue/nr_zones queue/chunk_sectors queue/max_open_zones queue/max_active_zones
}

append_twice() {
  head -c 4096 /dev/urandom >/tmp/appended
  for _ in 1 2; do nvme zns zone-append "$zoned" --zslba=0 --data-size=4096 --data=/tmp/appended; done
  dd if="$zoned" bs=4096 skip=1 count=1 iflag=direct | cmp - /tmp/appended
}

change_zones() {
  nvme zns open-zone "$zoned" --start-lba=2048
  nvme zns close-zone "$zoned" --start-lba=2048
  nvme zns open-zone "$zoned" --start-lba=4096
  nvme zns finish-zone "$zoned" --start-lba=6144
}

reset_zones() {
  nvme zns reset-zone "$zoned" --start-lba=0
  nvme zns reset-zone "$zoned" --select-all
}

step zns-attach attach_zoned
zoned=$(echo /dev/nvme*n1)
step zns-disk describe_zoned
step zns-id-ns nvme zns id-ns "$zoned" -o json
step zns-id-ctrl nvme zns id-ctrl "$zoned" -o json
step zns-append append_twice
step zns-change change_zones
step zns-too-many nvme zns open-zone "$zoned" --start-lba=8192
step zns-report nvme zns report-zones "$zoned" -o json
step zns-reset reset_zones
step zns-empty nvme zns report-zones "$zoned" --state=1 -o json
step zns-fio fio --name=zbd --filename="$zoned" --zonemode=zbd --direct=1 --ioengine=libaio --iodepth=8 \
  --rw=randwrite --bs=64k --size=4z --loops=2 --verify=crc32c --verify_state_save=0
nvme disconnect -n "$zones_nqn"
eventually sh -c '! test -e /dev/nvme*n1'
