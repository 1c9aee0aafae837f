/* Usage: statics NET_MS DISK_MS. Both units have a flush, at the same line and column. */
#include <stdlib.h>

void net_run(int ms);
void disk_run(int ms);

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    net_run(atoi(argv[1]));
    disk_run(atoi(argv[2]));
    return 0;
}
