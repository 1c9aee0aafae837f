#include "burn.h"

void goVisitor(void);

static KEEP void c_leaf(void)
{
    BURN(200);
}

void c_work(void)
{
    c_leaf();
}

void c_visit(void)
{
    char pad[100];
    TOUCH(pad);
    goVisitor();
}
