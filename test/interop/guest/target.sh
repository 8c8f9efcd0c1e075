#!/bin/sh
# Linux as a target: one 64 MiB RAM disk on port 4420, over IPv4 and IPv6.
# usage: target.sh NQN [tcp|rxe|siw|siw-crc]
set -eu
# shellcheck source=test/interop/guest/steps.sh
. /share/steps.sh
use_link "${2:-tcp}"
nvmet=/sys/kernel/config/nvmet
subsystem=$nvmet/subsystems/$1

modprobe "nvmet-$transport"
modprobe brd rd_nr=1 rd_size=65536
mkdir "$subsystem" "$subsystem/namespaces/1"
echo 1 >"$subsystem/attr_allow_any_host"
echo /dev/ram0 >"$subsystem/namespaces/1/device_path"
echo 1 >"$subsystem/namespaces/1/enable"

# listen 4|6 ADDRESS
listen() {
  port=$nvmet/ports/$1
  mkdir "$port"
  echo "$transport" >"$port/addr_trtype"
  echo "ipv$1" >"$port/addr_adrfam"
  echo "$2" >"$port/addr_traddr"
  echo 4420 >"$port/addr_trsvcid"
  ln -s "$subsystem" "$port/subsystems/"
}
listen 4 "$GUEST_IP4"
listen 6 "$GUEST_IP6"

if [ -d /share/verbs ]; then
  # shellcheck source=test/interop/guest/verbs.sh
  . /share/verbs.sh
  verb_steps "$1" -t tcp -a "$GUEST_IP4" -s 4420
fi
