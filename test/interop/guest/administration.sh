# shellcheck shell=dash disable=SC2154 # host.sh names the devices
# Sourced by host.sh: what NVMe 2.0 adds for an administrator, on a controller that is connected.

self_test() {
  nvme device-self-test "$controller" --self-test-code=1 --wait
  nvme device-self-test "$controller" --self-test-code=2
  nvme device-self-test "$controller" --self-test-code=15
}

# The effects log makes Linux scan the namespace again before the command returns.
protect() {
  nvme set-feature "$memory" --feature-id=0x84 --value="$1"
  blockdev --getro "$memory"
}

write_protect() {
  protect 1
  eight_blocks write pattern || true
  protect 0
  eight_blocks write pattern
}

subsystem_reset() {
  before=$(cat /sys/class/nvme/nvme0/cntlid)
  nvme subsystem-reset "$controller"
  eventually grep -vx "$before" /sys/class/nvme/nvme0/cntlid
  eventually grep -x live /sys/class/nvme/nvme0/state
  eight_blocks compare pattern
}

administration_steps() {
  step show-regs nvme show-regs "$controller" -H
  step id-iocs nvme id-iocs "$controller"
  step independent-ns nvme cmdset-ind-id-ns "$memory" -o json
  step nvm-id-ctrl nvme nvm-id-ctrl "$controller" -o json
  step supported-logs nvme supported-log-pages "$controller"
  step feature-effects nvme fid-support-effects-log "$controller" -H
  for nsid in 1 2; do step "health-$nsid" nvme smart-log "$controller" -n $nsid -o json; done
  step health-all nvme smart-log "$controller" -o json
  step self-test self_test
  step self-test-log nvme self-test-log "$controller" --dst-entries=2 -o json
  step write-protect write_protect
  step subsystem-reset subsystem_reset
}
