# shellcheck shell=bash
# What the tests in bare Debian roots share. They need root. DEBIAN_MIRROR names a mirror.
root=$(cd "$(dirname "$0")/../.." && pwd)

# Runs the calling script again with these arguments, as process 1 of name spaces that no process or mount outlives.
# It then has an empty folder in $work.
run_isolated() {
  [[ $1 ]] || exit 1 # Whatever was to be tested has failed to build.
  "$root/deploy/install-packages" roots
  work=$(mktemp -d -t tunefarm-roots.XXXXXX)
  trap 'rm -rf --one-file-system "$work"' EXIT
  work=$work unshare --pid --kill-child --mount-proc "$BASH" "$0" "$@"
  exit
}
is_isolated() { (($$ == 1)); }

((EUID == 0)) || { echo "$0 needs root" >&2 && exit 2; }
umask 022
trap 'exit 1' INT TERM

# Runs the command that follows a claim, and shows its output only if it fails.
expect() {
  "${@:2}" >"$work/log" 2>&1 || { tail -30 "$work/log" >&2 && echo "FAILED: $1" >&2 && exit 1; }
  echo "ok  $1"
}

# Makes $system a minimal root of a release, with an account for `user`.
make_debian() {
  system=$(mktemp -d -p "$work" "$1.XXXX")
  chmod 755 "$system"
  debootstrap --variant=minbase "$1" "$system" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$system/usr/sbin/policy-rc.d" # start no service
  mount -t proc proc "$system/proc"
  for folder in dev sys; do mount --rbind "/$folder" "$system/$folder"; done
  as_root 'useradd --create-home user && install -d -o user /home/user/empty'
}
as_root() { chroot "$system" env DEBIAN_FRONTEND=noninteractive sh -ec "$1"; }
add_packages() { as_root "apt-get update -qq && apt-get install -y -qq --no-install-recommends $*" >/dev/null 2>&1; }

# Runs a command in an empty folder, as a user with no rights, no network and no variables but those that it sets.
as_user() {
  unshare --net sh -c 'ip link set lo up && exec "$@"' - chroot --userspec=user:user "$system" \
    /bin/env -i -C /home/user/empty PATH="${programs:+$programs:}/usr/bin" HOME=/home/user "$@"
}
# Has jq judge the JSON of one of tunefarm's commands.
answers() { as_user tunefarm "${@:2}" --json | jq -e "$1"; }

# Checks the store and a worker, which is all that a machine without a driver can run.
tunes_a_recording() {
  cp "$root/tests/fixtures/toy.json" "$system"
  expect "$1: tune tries all three of a recording" answers '.results[0].trials | length == 3' tune --device replay:/toy.json
  expect "$1: best finds the winner in the store" answers '.config == {a: 2}' best toy --device replay:/toy.json
}
