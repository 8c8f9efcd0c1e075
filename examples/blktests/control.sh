# shellcheck shell=bash
# Sourced by the hook and by helpers.sh: where the target is, and how to call it.
#   NVMEOF_URL      a listener of the target: tcp://, roce:// or iwarp://, then ADDRESS:PORT
#   NVMEOF_CONTROL  the path of its control socket, which needs socat, or HOST:PORT of a relay to it

: "${NVMEOF_CONTROL:?must name the control socket of the target}"
if [[ ! ${NVMEOF_URL:-} =~ ^(tcp|roce|iwarp)://(\[([^]]+)\]|([^:]+)):([0-9]+)$ ]]; then
  echo "NVMEOF_URL must be a listener of the target, such as tcp://127.0.0.1:4420" >&2
  exit 2
fi
# shellcheck disable=SC2034 # for the files that source this one
{
  nvmeof_address=${BASH_REMATCH[3]}${BASH_REMATCH[4]} nvmeof_port=${BASH_REMATCH[5]}
  nvmeof_trtype=rdma
  [[ $NVMEOF_URL != tcp:* ]] || nvmeof_trtype=tcp
}

# nvmeof_call METHOD PARAMS: one JSON-RPC request. A refusal goes to stderr, and the call fails.
# A test may make thousands, in a slow guest that has no Node, so this does not start `nvmeof ctl`.
nvmeof_call() {
  local request="{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"$1\",\"params\":$2}" reply='' rest socket
  if [[ -S $NVMEOF_CONTROL ]]; then
    reply=$(socat -t 60 - "UNIX-CONNECT:$NVMEOF_CONTROL" <<<"$request")
  elif [[ $NVMEOF_CONTROL == *:* ]] &&
    exec {socket}<>"/dev/tcp/${NVMEOF_CONTROL%:*}/${NVMEOF_CONTROL##*:}"; then
    printf '%s\n' "$request" >&"$socket"
    # Bash reads a socket a byte at a time, and the start of a success says enough.
    read -r -t 60 -n 33 reply <&"$socket"
    if [[ $reply && $reply != *'"result":' ]] && read -r -t 60 rest <&"$socket"; then reply+=$rest; fi
    exec {socket}>&-
  fi
  [[ $reply == *'"result":'* ]] && return
  echo "nvmeof: $1: ${reply:-no answer from $NVMEOF_CONTROL}" >&2
  return 1
}
