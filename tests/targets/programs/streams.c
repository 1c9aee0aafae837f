/*
 * usage: streams send|writev|recv COUNT. Makes so many blocking calls of 1 MiB, with a child at the
 * other end of a socket or pipe. Prints how many came back short.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static char bytes[1 << 20];

static ssize_t transfer(const char *call, int fd)
{
    const struct iovec halves[] = {{bytes, sizeof bytes / 2}, {bytes, sizeof bytes / 2}};
    if (strcmp(call, "writev") == 0)
        return writev(fd, halves, 2);
    return strcmp(call, "send") == 0 ? send(fd, bytes, sizeof bytes, 0)
                                     : recv(fd, bytes, sizeof bytes, MSG_WAITALL);
}

int main(int count, char **arguments)
{
    int ends[2], short_count = 0;
    if (count != 3 ||
        (strcmp(arguments[1], "writev") ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)))
        return 1;
    if (fork() == 0) {
        close(ends[1]);
        while ((strcmp(arguments[1], "recv") ? read(ends[0], bytes, 65536)
                                             : write(ends[0], bytes, 65536)) > 0)
            continue;
        return 0;
    }
    for (int i = atoi(arguments[2]); i > 0; i--)
        short_count += transfer(arguments[1], ends[1]) != sizeof bytes;
    printf("%d\n", short_count);
    return 0;
}
