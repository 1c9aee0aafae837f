#include "burn.h"

static KEEP void plugin_leaf(void)
{
    BURN(150);
}

void plugin_entry(void (*callback)(void))
{
    char pad[120];
    TOUCH(pad);
    plugin_leaf();
    callback();
}
