# shellcheck shell=dash
# Sourced by live-change.sh, whose `steer` and `$hostnqn` it uses. No controller is connected.
# shellcheck disable=SC2154
far_nqn=$nqn-far

at_first_target() {
  nvme "$@" -t tcp -a "$HOST_IP4" -s 4420 --hostnqn="$hostnqn" --hostid="$hostid" --reconnect-delay=1
}

# Prints each controller's subsystem and port.
list_controllers() {
  for each in /sys/class/nvme/nvme*; do
    echo "$(cat "$each/subsysnqn") $(grep -o 'trsvcid=[0-9]*' "$each/address")"
  done
}

# The second target refers back to the first, so the walk must also end by itself.
connect_through_referral() {
  steer startSecond "$far_nqn" >/dev/null
  steer addReferral "tcp://$HOST_IP4:4430" >/dev/null
  steer detachListener "b,subsystem=$nqn" >/dev/null
  at_first_target connect-all >&2
  list_controllers
}

lower_queue_limit() {
  near=$(dirname "$(grep -lx "$nqn" /sys/class/nvme/nvme*/subsysnqn)")
  shows "$near/queue_count" 3
  steer setSubsystem "$nqn,max-io-queues=1"
  shows "$near/queue_count" 2
  shows "$near/state" live
}

step referral connect_through_referral
step referral-log at_first_target discover -o json
step queue-limit lower_queue_limit
nvme disconnect-all
