#!/bin/bash
# Runs the tests in FOLDER/plan, one at a time, and leaves what blktests wrote in FOLDER/results.
# A line of the plan is: TEST WAY NAMESPACE [VARIABLE=VALUE]... (see ../src/catalogue.ts).
# usage: run-plan.sh tcp|rxe|siw FOLDER
link=$1 folder=$2
# shellcheck source=/dev/null # NVMEOF_URL, NVMEOF_CONTROL and WITNESS
. "$folder/addresses"
cp -r "$folder"/{examples,guest} /run && tar -C /run -xf "$folder/blktests.tar" && cd /run || exit
# shellcheck source=examples/blktests/control.sh
. examples/control.sh
export NVME_IMG_SIZE=16m NVME_NUM_ITER=100 TIMEOUT=10 NORMAL_USER=nobody LOGGER_PROG=true
[[ $link != rxe ]] || export USE_RXE=1

# Tells the target's side which test begins, or with no name, that it has ended.
witness() {
  local socket
  exec {socket}<>"/dev/tcp/${WITNESS/://}" || exit
  echo "${1:-}" >&"$socket"
  read -r <&"$socket"
  exec {socket}>&-
}

# load_drivers Y|N: with or without native multipath.
load_drivers() {
  local drivers=("nvme-$nvmeof_trtype" "nvmet-$nvmeof_trtype" nvme-loop)
  [[ $1 != "${multipath:-}" ]] || return 0
  [[ -z ${multipath:-} ]] || modprobe -r "${drivers[@]}" nvme_core
  multipath=$1
  modprobe nvme_core "multipath=$1" && modprobe -a "${drivers[@]}" || exit
}

# Connects to a new namespace, which becomes /dev/nvme0n1.
attach_disk() {
  nvmeof_call subsystem.add "{\"nqn\":\"$disk_nqn\",\"namespaces\":[\"$1\"]}"
  nvme connect -t "$nvmeof_trtype" -a "$nvmeof_address" -s "$nvmeof_port" -n "$disk_nqn" -k 60
  # A disk with a size has been scanned for partitions once it can be opened.
  for _ in {1..300}; do
    { : </dev/nvme0n1; } 2>/dev/null && [[ -c /dev/ng0n1 ]] && break
    sleep 0.1
  done
  ln -sf ../nvme0 "/dev/char/$(</sys/class/nvme/nvme0/dev)"
}

disk_nqn=nqn.2026-12.local.nvmeof:test-device
while read -ru 3 test way namespace settings; do
  read -ra settings <<<"$settings"
  configs=(-c guest/stand-ins.sh)
  mkdir results
  if [[ $way == fabric ]]; then
    load_drivers Y
    configs+=(-c examples/config)
  else
    # blktests passes through, and sets the scheduler of, only a disk that is not multipath.
    load_drivers N
    attach_disk "$namespace"
    disk=/dev/nvme0n1
    if [[ $way == mapped ]]; then
      modprobe dm-mod
      dmsetup --noudevsync create mapped --table "0 $(blockdev --getsz $disk) linear $disk 0"
      disk=/dev/dm-0
    fi
    settings+=("TEST_DEVS=$disk")
  fi >results/setup.log 2>&1

  witness "$test"
  env "${settings[@]}" timeout -k 10 900 ./check "${configs[@]}" "$test" &>results/check.log
  witness

  {
    [[ $way != mapped ]] || dmsetup --noudevsync remove mapped
    [[ ! -e /sys/class/nvme/nvme0 ]] || nvme disconnect-all
    [[ $way == fabric ]] || nvmeof_call subsystem.remove "[\"$disk_nqn\"]"
  } >>results/setup.log 2>&1
  dmesg -c >results/kernel.log
  cp -rT results "$folder/results/$test"
  rm -rf results
  echo "ended $test"
done 3<"$folder/plan"
