#!/busybox sh
# shellcheck shell=dash
# Stands in for a compiler in a guest, and has the host run it. host_tools.py is the other end.
set -eu
scratch=$(/busybox readlink /scratch)
read -r uptime _ </proc/uptime
call=/job/calls/$$-${uptime%.*}
mask=$(umask)
umask 0

count=0
for argument in . "$@"; do
    path=${argument#-[IL]}
    [ -e "$path" ] || continue
    path=$(/busybox realpath "$path")
    case $path in
    "$scratch" | "$scratch"/*)
        count=$((count + 1))
        /busybox tar -C "$scratch" -cf "$call.$count.sent" ".${path#"$scratch"}"
        ;;
    esac
done
case " $* " in *" - "* | *" /dev/stdin "*) /busybox cat >"$call.stdin" ;; esac
/busybox cat /proc/$$/environ >"$call.env"
printf '%s\0' "$PWD" "${0##*/}" "$@" >"$call.arguments"
: >"$call.ready"

# shellcheck disable=SC3045  # busybox has it
until [ -e "$call.done" ]; do read -r -t 0.03 _ <>/run/silent || true; done
umask "$mask"
[ ! -e "$call.made" ] || /busybox tar -C "$scratch" -xomf "$call.made"
read -r status <"$call.status"
/busybox cat "$call.stderr" >&2
/busybox cat "$call.stdout"
/busybox rm "$call".*
exit "$status"
