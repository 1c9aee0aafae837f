#include "burn.h"

KEEP void tiny_one(void)
{
}
KEEP void tiny_two(void)
{
}
