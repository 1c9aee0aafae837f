#!/busybox sh
# shellcheck shell=dash
# A guest's first process. It runs /command, and leaves the output and status in the shared /job.
set -e
/busybox mkdir -p /tools /proc /sys /dev /tmp /run /etc /root /var/tmp
/busybox --install -s /tools
export PATH=/tools
chmod 755 /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
for folder in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o size=75% tmpfs $folder; done
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
for module in /*.ko; do insmod "$module"; done
for folder in bin sbin lib lib64; do ln -s usr/$folder /$folder; done
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/tmp:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: >/etc/group
echo '127.0.0.1 localhost guest' >/etc/hosts
hostname guest
ip link set lo up

# TAG FOLDER OPTIONS
share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}
# SCRATCH TOOL...
forward_to_host() {
    mkdir -p "$1"
    chmod 1777 "$1"
    ln -s "$1" /scratch
    shift
    mkdir /forwarded
    for tool; do ln -s /forward "/forwarded/$tool"; done
    mkfifo -m 666 /run/silent
}
# shellcheck source=/dev/null
. /setup

# Through pipes, so that the command can open /dev/stdout again.
mkfifo -m 666 /run/out /run/err
cat /run/out >>/job/out &
out=$!
cat /run/err >>/job/err &
err=$!
set +e
sh /command </dev/null >/run/out 2>/run/err
status=$?

# What the command left running would keep the pipes open.
for process in /proc/[0-9]*; do
    case ${process#/proc/} in
    1 | "$out" | "$err") ;;
    *) [ ! -e "$process/exe" ] || kill -9 "${process#/proc/}" ;;
    esac
done
wait $out $err
sync
echo $status >/job/status
poweroff -f
