#include "../checksum.h"

static KEEP void flush(int ms)
{
    BURN(ms);
}

void net_run(int ms)
{
    void (*volatile out_of_line)(int) = checksum;
    flush(ms);
    checksum(10);
    out_of_line(10);
}
