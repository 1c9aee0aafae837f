#include "burn.h"

KEEP void late_leaf(void)
{
    BURN(150);
}
