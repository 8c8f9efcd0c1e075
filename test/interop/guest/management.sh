# shellcheck shell=dash
# Sourced by live-change.sh, whose `steer` and `$nqn` it uses. No controller is connected.
# shellcheck disable=SC2154
managed_nqn=$nqn-managed

# The disk of namespace 3, which is the only one with 4 KiB blocks.
created_disk() {
  grep -lx 4096 /sys/block/nvme[0-9]n*/queue/logical_block_size | cut -d / -f 4 | grep nvme
}

has_no_created_disk() {
  ! created_disk
}

attach_created() {
  nvme attach-ns "$managed" --namespace-id=3 --controllers=1
  eventually created_disk
  eventually test -b "/dev/$(created_disk)"
  dd if=/dev/urandom of=/tmp/block bs=4k count=1
  dd if=/tmp/block of="/dev/$(created_disk)" bs=4k oflag=direct
  dd if="/dev/$(created_disk)" bs=4k count=1 iflag=direct | cmp - /tmp/block
}

is_sanitized() {
  nvme sanitize-log "$managed" | grep -E '\(SSTAT\) *: *0x1[0-9a-f][19]$'
}

# sanitize ARG...: waits for the operation, and prints the first bytes of the created disk.
sanitize() {
  nvme sanitize "$managed" "$@"
  eventually is_sanitized
  dd if="/dev/$(created_disk)" bs=4k count=1 iflag=direct 2>/dev/null | od -An -tx1 -N8
}

detach_created() {
  nvme detach-ns "$managed" --namespace-id=3 --controllers=1
  eventually has_no_created_disk
}

delete_created() {
  nvme delete-ns "$managed" --namespace-id=3
  test "$(nvme list-ns "$managed" --all | grep -c 0x)" = 1
}

steer addSubsystem "$managed_nqn" >/dev/null
steer addNamespace "subsystem=$managed_nqn,size=1m" >/dev/null
steer addNamespace "subsystem=$managed_nqn,size=1m,allowed-hosts=$nqn-other" >/dev/null
nvme connect -t tcp -a "$HOST_IP4" -s 4420 -n "$managed_nqn" --keep-alive-tmo=30 >/dev/null
managed=/dev/$(grep -lx "$managed_nqn" /sys/class/nvme/nvme*/subsysnqn | cut -d / -f 5)

step create-ns nvme create-ns "$managed" --nsze=2048 --ncap=2048 --block-size=4096
step list-allocated nvme list-ns "$managed" --all
step attach-hidden nvme attach-ns "$managed" --namespace-id=2 --controllers=1
step attach-ns attach_created
step list-attached nvme list-ctrl "$managed" --namespace-id=3 -o json
step sanitize-overwrite sanitize --sanact=3 --owpass=2 --oipbp --ovrpat=0x12345678 --no-dealloc
step sanitize-erase sanitize --sanact=2
step sanitize-log nvme sanitize-log "$managed"
step detach-ns detach_created
step delete-ns delete_created
nvme disconnect -n "$managed_nqn" >/dev/null
steer removeSubsystem "$managed_nqn" >/dev/null
