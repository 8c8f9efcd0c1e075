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
