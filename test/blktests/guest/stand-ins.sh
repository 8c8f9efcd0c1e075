# shellcheck shell=bash
# A blktests config file. These stand in for programs, as the guest has no udev, systemd or PAM.

udevadm() { :; } # devtmpfs makes the nodes
zgrep() { grep "$@"; } # the kernel's config is plain text, and zgrep is slow to start
sudo() { "$@"; }
su() { setpriv --reuid "$1" --regid nogroup --clear-groups sh -c "$3"; }

systemctl() {
  case $1 in
    list-unit-files) echo tlshd.service ;;
    is-active) false ;;
    start)
      tlshd -s &>/run/results/tlshd.log &
      tlshd_pid=$!
      ;;
    stop) { kill "$tlshd_pid" && wait "$tlshd_pid"; } 2>/dev/null || true ;;
  esac
}

# blktests cannot read a release such as 6.12.122+deb12, and drops a test that asks for a version.
uname() {
  local text
  text=$(command uname "$@")
  echo "${text/+/-}"
}
