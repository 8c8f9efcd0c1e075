# shellcheck shell=dash
# Sourced by host.sh and target.sh: runs nvme-cli on each line that the test has left in
# /share/verbs/lines, so that `nvmeof nvme` can be compared with it.

# first_namespace: Linux numbers a subsystem's namespaces as their scans finish.
first_namespace() {
  device=$(grep -lx 1 /sys/block/nvme0n*/nsid | cut -d/ -f4)
  test -b "/dev/$device"
}

# verb_steps NQN [nvme connect's flags]
verb_steps() {
  local nqn=$1 number kind verb flags path
  shift
  modprobe nvme-tcp
  # shellcheck disable=SC2046 # the host's identity is two flags
  nvme connect -n "$nqn" "$@" $(cat /share/verbs/host)
  eventually first_namespace
  mkdir /tmp/verbs
  cp /share/verbs/pattern /tmp/verbs
  (
    cd /tmp/verbs || exit
    while read -r number kind verb flags; do
      path=/dev/nvme0
      if [ "$kind" = namespace ]; then path=/dev/$device; fi
      status=0
      # shellcheck disable=SC2086 # the flags are several arguments
      nvme "$verb" "$path" $flags >"$number.stdout" 2>"$number.stderr" </dev/null || status=$?
      echo $status >"$number.status"
    done </share/verbs/lines
    # One file crosses the share far sooner than many.
    tar cf /share/verbs/theirs.tar .
  )
  nvme disconnect -n "$nqn"
}
