/* A shared library with one function that uses CPU time. */
#include "burn.h"

KEEP void library_work(long ms)
{
    BURN(ms);
}
