# shellcheck shell=dash
# shellcheck disable=SC2154 # the script that sources this sets $nqn
# Sourced by live-change.sh, with no controller connected. Linux formats a memory namespace, and
# reads a protected block that has been damaged.
formats_nqn=$nqn-formats

# attach_formatted TRANSPORT PORT
attach_formatted() {
  nvme connect -t "$1" -a "$HOST_IP4" -s "$2" -n "$formats_nqn" --keep-alive-tmo=30
  eventually sh -c 'test -b /dev/nvme*n1'
  formatted=$(echo /dev/nvme*n1)
}

detach_formatted() {
  nvme disconnect -n "$formats_nqn"
  eventually sh -c '! test -e /dev/nvme*n1'
}

# has_blocks BYTES: the block device has taken up that format, and still has all its size.
has_blocks() {
  eventually grep -x "$1" "/sys/block/${formatted#/dev/}/queue/logical_block_size"
  eventually grep -x 16384 "/sys/block/${formatted#/dev/}/size"
}

format_to_4096() {
  dd if=/tmp/blocks of="$formatted" bs=64k oflag=direct
  nvme format "$formatted" --block-size=4096 --ses=1 --force
  has_blocks 4096
  dd if="$formatted" bs=64k count=1 iflag=direct | cmp -n 65536 - /dev/zero
}

format_with_protection() {
  nvme format "$formatted" --lbaf=2 --ms=1 --pi=1 --force
  has_blocks 512
  dd if=/tmp/blocks of="$formatted" bs=64k oflag=direct
  dd if="$formatted" bs=64k count=1 iflag=direct | cmp - /tmp/blocks
}

# Checks the guard and the reference tag of the first 1,000 blocks, most of which hold nothing.
verify_blocks() {
  nvme verify "$formatted" --start-block=0 --block-count=999 --prinfo=5 --ref-tag=0
}

# write_block LBA and read_block LBA
write_block() {
  dd if=/tmp/blocks of="$formatted" bs=512 seek="$1" count=1 oflag=direct
}
read_block() {
  dd if="$formatted" of=/dev/null bs=512 skip="$1" count=1 iflag=direct
}

# extended_block read|write FILE LBA: one block with its metadata, whose guard and tag are checked.
extended_block() {
  nvme "$1" "$formatted" --data="$2" --start-block="$3" --ref-tag="$3" --block-count=0 \
    --data-size=520 --prinfo=5
}

# Prints the tags that Linux's write of block 70 was given.
read_with_metadata() {
  extended_block read /tmp/extended 70 >/dev/null 2>&1
  cmp -n 512 /tmp/extended /tmp/blocks
  od -An -tx1 -j 514 /tmp/extended
}

steer addSubsystem "$formats_nqn" >/dev/null
steer addNamespace "subsystem=$formats_nqn,size=8m" >/dev/null
seq 20000 | head -c 65536 >/tmp/blocks
# Linux's block layer takes a namespace with protection over RDMA, but not over TCP.
modprobe nvme-rdma
use_link siw
steer addListener "iwarp://$HOST_IP4:4440,name=rdma" >/dev/null
attach_formatted rdma 4440

step format-4096 format_to_4096
step format-separate nvme format "$formatted" --lbaf=2 --ms=0 --force
step format-protected format_with_protection
step format-id-ns nvme id-ns "$formatted" -o json
step format-status steer status
step verify-sound verify_blocks
steer addFault "kind=corrupt-data,subsystem=$formats_nqn,opcode=write,lba=70,count=1" >/dev/null
step damaging-write write_block 70
step neighbour-read read_block 69
step damaged-read read_block 70
step verify-damaged verify_blocks
step damaged-error-log nvme error-log "$formatted" -o json
step mending-write write_block 70
step verify-mended verify_blocks
detach_formatted

attach_formatted tcp 4420
step tcp-size cat "/sys/block/${formatted#/dev/}/size"
step tcp-read read_with_metadata
step tcp-bad-write extended_block write /tmp/blocks 71
detach_formatted
steer removeListener rdma >/dev/null
rdma link delete siw0
steer removeSubsystem "$formats_nqn" >/dev/null
