#!/bin/sh
# Linux as a host with secrets, of a target that is in the clear on port 4420 and takes TLS on 4421.
# usage: secure-host.sh NQN TLS_KEY WRONG_TLS_KEY WRONG_SECRET [HOSTNQN,HASH,GROUP,SECRET,CONTROLLER_SECRET]...
# shellcheck source=test/interop/guest/steps.sh
. /share/steps.sh
nqn=$1 key=$2 wrong_key=$3 wrong_secret=$4
shift 4
modprobe -a nvme-tcp tls gcm ctr ghash-generic
tlshd -s &

# Linux wants one host identifier for each host NQN. Under emulation, a large group can keep it
# from its Keep Alives for longer than the usual timeout.
connect() {
  hostid=$(echo "$1" | md5sum | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
  nvme connect -t tcp -a "$HOST_IP4" -n "$nqn" -k 120 -i 1 --hostid "$hostid" --hostnqn "$@"
}

write_and_read() {
  eventually test -b /dev/nvme0n1
  head -c 262144 /dev/urandom >written
  dd if=written of=/dev/nvme0n1 bs=256k oflag=direct status=none
  dd if=/dev/nvme0n1 bs=256k count=1 iflag=direct status=none | cmp - written
}

disconnect() {
  nvme disconnect -n "$nqn" >/dev/null
  eventually test ! -e /dev/nvme0
}

# attempt NAME HOSTNQN [OPTION...]: a step whose output ends with what the kernel said.
attempt() {
  name=$1
  shift
  dmesg -c >/dev/null
  step "$name" use "$@"
  dmesg >>"/share/$name.output"
  disconnect
}

use() {
  connect "$@"
  write_and_read
  ${afterwards:-true}
}

# Linux authenticates again when it is given a secret that differs, here by its last colon.
reauthenticate() {
  printf %s "${secret%:}" >/sys/class/nvme/nvme0/dhchap_secret
  eventually authenticated_twice
  write_and_read
}

authenticated_twice() {
  test "$(dmesg | grep -c 'qid 0: controller authenticated')" = 2
}

eventually nvme discover -t tcp -a "$HOST_IP4" -s 4421
step discover nvme discover -t tcp -a "$HOST_IP4" -s 4421 -o json

for each in "$@"; do
  IFS=, read -r hostnqn _ group secret controller_secret <<END
$each
END
  attempt "$group" "$hostnqn" -s 4420 -S "$secret" -C "$controller_secret"
done
attempt one-way "$hostnqn" -s 4420 -S "$secret"
afterwards=reauthenticate attempt again "$hostnqn" -s 4420 -S "$secret" -C "$controller_secret"
attempt wrong-secret "$hostnqn" -s 4420 -S "$wrong_secret"
attempt wrong-controller-secret "$hostnqn" -s 4420 -S "$secret" -C "$wrong_secret"
attempt no-secret "$hostnqn" -s 4420

# with_key NAME HOSTNQN KEY IDENTITY_VERSION [OPTION...]
with_key() {
  nvme check-tls-key --insert --identity="$4" --keydata="$3" --hostnqn="$2" --subsysnqn="$nqn"
  name=$1 host=$2
  shift 4
  attempt "$name" "$host" -s 4421 --tls "$@"
}
with_key tls0 "$nqn-tls0" "$key" 0
with_key tls1 "$nqn-tls1" "$key" 1 -g -G
with_key tls-and-dhchap "$nqn-both" "$key" 1 -S "$secret" -C "$controller_secret"
with_key wrong-key "$nqn-tls2" "$wrong_key" 0
attempt no-tls "$nqn-tls1" -s 4421
attempt plain-listener "$nqn-tls1" -s 4420
