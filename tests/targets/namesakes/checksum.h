/* One function, of which each unit has its own copies. */
#include "burn.h"

static inline void checksum(int ms)
{
    BURN(ms);
}
