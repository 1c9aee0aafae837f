#include "record/poll/causes/channels.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/cursor.h"
#include "format/base/file.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "record/poll/watched.h"
#include "record/proc/procfs.h"

#define SEVERAL UINT32_MAX
#define HOLDER_LIFETIME SECOND
#define SOCKET_LIFETIME (30 * SECOND)
#define SCAN_COST_FACTOR 100

/* A peer that is not in the recording is looked for again and again. */
#define SCAN_ALLOWANCE (5 * MILLISECOND)
#define LATE_SCAN_COST_FACTOR 500

struct open_file open_file_of(uint32_t tid, uint32_t fd)
{
    struct open_file file;
    char path[48];
    snprintf(path, sizeof path, "/proc/%u/fd/%u", tid, fd);
    const ssize_t length = readlink(path, file.name, sizeof file.name - 1);
    file.name[MAX(length, 0)] = '\0';
    file.kind = text_starts_with(file.name, "pipe:[")     ? OPEN_PIPE
                : text_starts_with(file.name, "socket:[") ? OPEN_SOCKET
                : file.name[0] == '/'                     ? OPEN_PATH
                                                          : OPEN_OTHER;
    file.inode = file.kind == OPEN_PIPE || file.kind == OPEN_SOCKET
                     ? strtoull(strchr(file.name, '[') + 1, NULL, 10)
                     : 0;
    return file;
}

static void forget_sockets(struct channels *channels)
{
    IDMAP_FOR (entry, &channels->sockets)
        free(entry->pointer);
    idmap_deinit(&channels->sockets);
}

void channels_deinit(struct channels *channels)
{
    forget_sockets(channels);
    idmap_deinit(&channels->holders);
}

static uint64_t holder_key(uint64_t inode, bool writes)
{
    return inode << 1 | writes;
}

static void scan_process(struct channels *channels, uint32_t pid, uint32_t tid)
{
    AUTO_VEC u32_vec fds = {0};
    procfs_descriptors(tid, &fds);
    VEC_FOR (fd, &fds) {
        const struct open_file file = open_file_of(tid, *fd);
        if (!file.inode)
            continue;
        const bool writes =
            file.kind == OPEN_PIPE && (procfs_descriptor_flags(tid, *fd) & O_ACCMODE) != O_RDONLY;
        const uint64_t key = holder_key(file.inode, writes),
                       other = idmap_get(&channels->holders, key);
        idmap_put(&channels->holders, key, other && other != pid ? SEVERAL : pid);
    }
}

/* Just after a fork, several have an end that one of them is about to close. */
static uint32_t holder_of(struct channels *channels, const struct idmap *threads, uint64_t key,
                          uint32_t waiter)
{
    const uint64_t now = clock_now(), known = idmap_get(&channels->holders, key);
    const bool is_doubtful = !known || known == SEVERAL || !idmap_get(threads, known) ||
                             now - channels->holders_scanned_at > HOLDER_LIFETIME;
    if (is_doubtful && now >= channels->next_holder_scan) {
        const uint64_t cpu_before = clock_cpu();
        idmap_clear(&channels->holders);
        IDMAP_FOR (entry, threads) {
            const struct watched_thread *thread = entry->pointer;
            if (thread->tid == thread->pid)
                scan_process(channels, thread->pid, thread->tid);
        }
        channels->holders_scanned_at = now;
        const uint64_t cost = clock_cpu() - cpu_before;
        channels->scanning_time += cost;
        channels->next_holder_scan =
            now + cost * (channels->scanning_time < SCAN_ALLOWANCE ? SCAN_COST_FACTOR
                                                                   : LATE_SCAN_COST_FACTOR);
    }
    const uint32_t holder = (uint32_t)idmap_get(&channels->holders, key);
    return holder != SEVERAL && holder != waiter && idmap_get(threads, holder) ? holder : 0;
}

uint32_t channels_pipe_peer(struct channels *channels, const struct idmap *threads,
                            struct channel_end end, bool reads)
{
    return holder_of(channels, threads, holder_key(end.inode, reads), end.pid);
}

/* This finds only those of sprof's own network namespace. */
static bool ask_of_unix_socket(uint64_t inode, struct socket_facts *facts)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = (uint32_t)inode,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    uint8_t reply[512];
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const ssize_t size =
        send(fd, &request, sizeof request, 0) < 0 ? 0 : recv(fd, reply, sizeof reply, MSG_DONTWAIT);
    struct cursor in = cursor_over(reply, (size_t)MAX(size, 0));
    struct nlmsghdr header;
    struct unix_diag_msg body;
    cursor_copy(&in, &header, sizeof header);
    cursor_copy(&in, &body, sizeof body);
    if (in.failed || header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    facts->listens = body.udiag_state == TCP_LISTEN;
    while (in.left) {
        const size_t length = excess(cursor_u16(&in), sizeof(struct rtattr));
        const uint16_t type = cursor_u16(&in);
        struct cursor value = cursor_part(&in, length);
        cursor_take(&in, MIN(RTA_ALIGN(length) - length, in.left));
        if (type == UNIX_DIAG_PEER)
            facts->peer_inode = cursor_u32(&value);
        else if (type == UNIX_DIAG_NAME && value.left) /* an abstract name begins with a 0 */
            snprintf(facts->address, sizeof facts->address, "%c%.*s",
                     value.at[0] ? value.at[0] : '@', (int)value.left - 1, value.at + 1);
    }
    return true;
}

/* The table has the address in hexadecimal words, in this CPU's byte order, and then the port. */
static void format_address(const char *listed, struct socket_facts *facts)
{
    struct in6_addr address = {0};
    const size_t words = MIN(strcspn(listed, ":") / 8, (size_t)4);
    for (size_t i = 0; i < words; i++) {
        char digits[9] = "";
        address.s6_addr32[i] = (uint32_t)strtoul(memcpy(digits, listed + 8 * i, 8), NULL, 16);
    }
    const bool is_old = words == 1 || IN6_IS_ADDR_V4MAPPED(&address);
    char text[INET6_ADDRSTRLEN];
    inet_ntop(is_old ? AF_INET : AF_INET6, &address.s6_addr32[is_old ? words - 1 : 0], text,
              sizeof text);
    snprintf(facts->address, sizeof facts->address, is_old ? "%s:%lu" : "[%s]:%lu", text,
             strtoul(strchrnul(listed, ':') + (strchr(listed, ':') != NULL), NULL, 16));
}

static void keep_socket(struct channels *channels, uint64_t inode, const struct socket_facts *facts)
{
    free(idmap_get_pointer(&channels->sockets, inode));
    idmap_put_pointer(&channels->sockets, inode, xcopy(facts, sizeof *facts));
}

/* `ends` has the sockets so far, by their two addresses. A connection's two mirror each other. */
static void take_table_line(struct channels *channels, const char *line, struct idmap *ends)
{
    char own[48], remote[48], state[4], inode_text[24];
    if (sscanf(line, "%*s %47s %47s %3s %*s %*s %*s %*s %*s %23s", own, remote, state,
               inode_text) != 4)
        return;
    const uint64_t inode = strtoull(inode_text, NULL, 10);
    if (!inode)
        return;
    struct socket_facts facts, near;
    facts = (struct socket_facts){.listens = strtoul(state, NULL, 16) == TCP_LISTEN ||
                                             text_ends_with(remote, ":0000")};
    format_address(own, &near);
    format_address(facts.listens ? own : remote, &facts);
    const uint64_t here = hash_text(near.address), there = hash_text(facts.address);
    facts.peer_inode = facts.listens ? 0 : idmap_get(ends, there * 31 + here);
    idmap_put(ends, here * 31 + there, inode);
    keep_socket(channels, inode, &facts);
    struct socket_facts *peer = idmap_get_pointer(&channels->sockets, facts.peer_inode);
    if (peer)
        peer->peer_inode = inode;
}

static void read_tables(struct channels *channels, uint32_t tid, uint64_t inode)
{
    static const char *const tables[] = {"net/tcp", "net/tcp6", "net/udp", "net/udp6"};
    const uint64_t cpu_before = clock_cpu();
    CLEANUP(idmap_deinit) struct idmap ends = {0};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        AUTO_CLOSE int fd = procfs_open(tid, tables[i]);
        AUTO_BUF struct buf text = {0};
        fd_read_all(fd, 64 * MIB, &text);
        for (char *rest = buf_text(&text), *line; (line = strsep(&rest, "\n"));)
            take_table_line(channels, line, &ends);
    }
    if (!idmap_get(&channels->sockets, inode))
        keep_socket(channels, inode, &(struct socket_facts){.address = "(no address)"});
    channels->next_table_reading = clock_after_rest(cpu_before, SCAN_COST_FACTOR);
}

static void look_up(struct channels *channels, struct channel_end end)
{
    struct socket_facts facts = {0}, peer = {0};
    if (!ask_of_unix_socket(end.inode, &facts)) {
        if (clock_now() >= channels->next_table_reading)
            read_tables(channels, end.tid, end.inode);
        return;
    }
    /* Only the server's end has a name. */
    if (!*facts.address)
        snprintf(facts.address, sizeof facts.address, "%s",
                 ask_of_unix_socket(facts.peer_inode, &peer) && *peer.address ? peer.address
                                                                              : "(a pair)");
    keep_socket(channels, end.inode, &facts);
}

struct socket_facts channels_socket(struct channels *channels, const struct idmap *threads,
                                    struct channel_end end)
{
    if (clock_now() >= channels->forgets_at) {
        forget_sockets(channels);
        channels->forgets_at = clock_now() + SOCKET_LIFETIME;
    }
    if (!idmap_get(&channels->sockets, end.inode))
        look_up(channels, end);
    const struct socket_facts *known = idmap_get_pointer(&channels->sockets, end.inode);
    struct socket_facts facts = known ? *known : (struct socket_facts){0};
    if (facts.peer_inode)
        facts.peer_pid = holder_of(channels, threads, holder_key(facts.peer_inode, false), end.pid);
    return facts;
}
