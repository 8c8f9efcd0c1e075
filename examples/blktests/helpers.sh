# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with blktests
# Sourced by config. blktests changes the kernel's target through small functions that write to
# configfs. These take their places and call nvmeof. The tests and their expected output stay.

# blktests now acts as it would with the kernel's target, and finds its ports in a plain folder.
nvme_target_control=
declare -gA nvmeof_links=() nvmeof_subsystems=() nvmeof_uuids=() nvmeof_groups=()

# Some tests ask for the loop transport, or for debugfs, only as a way to the kernel's target.
_require_nvme_trtype_is_loop() { :; }
nvmeof_keep _have_kernel_option
_have_kernel_option() { [[ $1 == NVME_TARGET_DEBUGFS ]] || stock_have_kernel_option "$@"; }

_setup_nvmet() {
  "$nvmeof_examples/hook" cleanup 2>/dev/null # after a test of the hook's that failed
  _register_test_cleanup nvmeof_sweep
  NVMET_CFS=$TMPDIR/nvmeof def_traddr=$nvmeof_address def_trsvcid=$((nvmeof_port + 1))
  mkdir -p "$NVMET_CFS"/{ports,"subsystems/$def_subsysnqn"}
  : >"$NVMET_CFS/subsystems/$def_subsysnqn/attr_qid_max" # nvme/048 looks for it
}

# Removes what a failed test has left, so that the next one starts clean.
nvmeof_sweep() {
  local each
  for each in "${!nvmeof_subsystems[@]}"; do
    nvme disconnect --nqn "$each"
    _remove_nvmet_subsystem "$each"
  done
  for each in "$NVMET_CFS"/ports/*; do _remove_nvmet_port "${each##*/}"; done
  _remove_nvmet_host "$def_hostnqn"
} &>/dev/null

# nvmeof_flags ARG...: fills the caller's array `flags` from pairs such as --nsid 2.
nvmeof_flags() {
  while (($# > 1)); do
    flags[${1#--}]=$2
    shift 2
  done
}

# Ports are listeners. They take the port numbers that follow the one in NVMEOF_URL.

nvmeof_listener() { listener=${NVMEOF_URL%:*}:$((def_trsvcid + $1)); }

_create_nvmet_port() {
  local port=0 listener tls=false
  while [[ -d $NVMET_CFS/ports/$port ]]; do ((++port)); done
  case ${1:-} in
    required) tls=true ;;
    not-required) tls='"optional"' ;;
  esac
  nvmeof_listener "$port"
  nvmeof_call listener.add "{\"url\":\"$listener\",\"tls\":$tls}"
  mkdir "$NVMET_CFS/ports/$port"
  echo "$nvmeof_trtype" >"$NVMET_CFS/ports/$port/addr_trtype"
  echo "$nvmeof_address" >"$NVMET_CFS/ports/$port/addr_traddr"
  echo "${listener##*:}" >"$NVMET_CFS/ports/$port/addr_trsvcid"
  echo "$port"
}

_remove_nvmet_port() {
  local listener
  rm -r "$NVMET_CFS/ports/$1" || return
  nvmeof_listener "$1"
  nvmeof_call listener.remove "[\"$listener\"]"
}

_setup_nvmet_port_ana() {
  local listener
  nvmeof_listener "$1"
  nvmeof_call ana.set "[\"listener=$listener,group=$2,state=$3\"]"
}

nvmeof_link() {
  local listener
  nvmeof_listener "$2"
  nvmeof_call "listener.$1" "[\"$listener,subsystem=$3\"]"
}
_add_nvmet_subsys_to_port() { nvmeof_link attach "$@" && nvmeof_links[$2]+=" $1"; }
_remove_nvmet_subsystem_from_port() {
  nvmeof_link detach "$@" && nvmeof_links[$2]=${nvmeof_links[$2]/ $1/}
}
_get_nvmet_ports() { read -ra "$2" <<<"${nvmeof_links[$1]}"; }

# Subsystems and namespaces. Memory stands in for the file or device that a test names.

_create_nvmet_subsystem() {
  local -A flags=([subsysnqn]=$def_subsysnqn)
  nvmeof_flags "$@"
  local nqn=${flags[subsysnqn]} namespace="size=$NVME_IMG_SIZE"
  [[ $nqn != "$def_subsysnqn" ]] || namespace+=",uuid=${flags[uuid]:-$def_subsys_uuid}"
  nvmeof_subsystems[$nqn]=1
  nvmeof_call subsystem.add \
    "{\"nqn\":\"$nqn\",\"listeners\":[],\"allowedHosts\":[],\"namespaces\":[${flags[blkdev]:+\"$namespace\"}]}"
}

_remove_nvmet_subsystem() {
  unset "nvmeof_subsystems[$1]"
  nvmeof_call subsystem.remove "[\"$1\"]"
}

_create_nvmet_ns() {
  local -A flags=([nsid]=$def_nsid [grpid]=1 [uuid]=$(</proc/sys/kernel/random/uuid))
  nvmeof_flags "$@"
  local nsid=${flags[nsid]}
  nvmeof_uuids[$nsid]=${flags[uuid]} nvmeof_groups[$nsid]=${flags[grpid]}
  _enable_nvmet_ns "$nsid"
  echo "${flags[uuid]}"
}

_enable_nvmet_ns() {
  local identity="nsid=$1,uuid=${nvmeof_uuids[$1]},ana-group=${nvmeof_groups[$1]}"
  nvmeof_call namespace.add "[\"size=$NVME_IMG_SIZE,$identity,subsystem=$def_subsysnqn\"]"
}
_remove_nvmet_ns() { nvmeof_call namespace.remove "[\"nsid=$2,subsystem=$1\"]"; }
_disable_nvmet_ns() { _remove_nvmet_ns "$def_subsysnqn" "$1"; }
_set_nvmet_ns_uuid() { nvmeof_uuids[$1]=$2; }
_nvme_ns_ready() { _find_nvme_ns "$def_subsys_uuid" >/dev/null; }

# Hosts and their secrets.

# nvmeof_allow SUBSYSTEM HOST [KEY VALUE]...: a key with an empty value is left out.
nvmeof_allow() {
  local params="\"subsystem\":\"$1\",\"nqn\":\"$2\""
  while shift 2 && (($#)); do params+=${2:+",\"$1\":\"$2\""}; done
  nvmeof_call host.allow "{$params}"
}

# The kernel's target would find a TLS key in the keyring. nvmeof has to be told.
nvmeof_keep _nvme_gen_tls_key
_nvme_gen_tls_key() { stock_nvme_gen_tls_key "$@" | tee "$NVMET_CFS/tls-key"; }

_create_nvmet_host() {
  nvmeof_allow "$1" "$2" dhchapSecret "${3:-}" dhchapCtrlSecret "${4:-}" \
    tlsKey "$(grep -so 'NVMeTLSkey-1:[^ ]*' "$NVMET_CFS/tls-key")"
}
_remove_nvmet_host() { nvmeof_call host.forget "[\"$1\"]" 2>/dev/null || true; } # it may have no secret
_add_nvmet_allow_hosts() { nvmeof_allow "$1" "$2"; }
_remove_nvmet_allow_hosts() { nvmeof_call host.deny "[\"$2,subsystem=$1\"]"; }

# nvme/045 changes a secret while the host may still be authenticating its queues with the old one.
# That fails, and Linux 6.12 can hang in the reset that follows, so a connected host gets time to end.
nvmeof_rekey() {
  if _find_nvme_dev "$def_subsysnqn" >/dev/null; then sleep 3; fi
  nvmeof_allow "$def_subsysnqn" "$@"
}
_set_nvmet_hostkey() { nvmeof_rekey "$1" dhchapSecret "$2"; }
_set_nvmet_ctrlkey() { nvmeof_rekey "$1" dhchapCtrlSecret "$2"; }
_set_nvmet_dhgroup() { nvmeof_allow "$def_subsysnqn" "$1" dhchapGroup "$2"; }
_set_nvmet_hash() { nvmeof_allow "$def_subsysnqn" "$1" dhchapHash "${2//@(hmac\(|\))/}"; }

# nvme/048 and nvme/060 have such functions of their own.

set_nvmet_attr_qid_max() { nvmeof_call subsystem.set "[\"$1,max-io-queues=$2\"]"; }
nvmet_debug_trigger_reset() { nvmeof_call fault.add "[\"kind=fatal,subsystem=$1,duration=1ms\"]"; }
