# shellcheck shell=dash
# Sourced by the guest scripts. A failed step does not stop the rest, so one boot tells of them all.

# step NAME COMMAND [ARG...]: leaves the output and the exit status in /share, for the test to judge.
step() {
  local name=$1
  shift
  (
    set -e
    "$@"
  ) >/tmp/step 2>&1
  echo $? >"/share/$name.status"
  cp /tmp/step "/share/$name.output"
}

# eventually COMMAND [ARG...]: tries it for 30 s, and shows the output of a last try if all fail.
eventually() {
  for _ in $(seq 300); do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  "$@"
}

# use_link tcp|rxe|siw|siw-crc: makes the RDMA device, if one is needed, and sets $transport.
# shellcheck disable=SC2034 # the caller reads it
use_link() {
  transport=rdma
  case $1 in
    tcp) transport=tcp ;;
    siw-crc) modprobe siw mpa_crc_required=1 && rdma link add siw0 type siw netdev eth0 ;;
    *) rdma link add "${1}0" type "$1" netdev eth0 ;;
  esac
}
