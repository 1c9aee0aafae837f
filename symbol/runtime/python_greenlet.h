/*
 * Greenlets take turns on one native stack, each at the addresses where it was born. What lies
 * above its first function belongs to calls that may have returned long ago, and were never its
 * own.
 */
#pragma once

#include "symbol/module/module.h"

bool greenlet_is_in(const struct elf_file *file);

/* Whether the address lies in a greenlet's first function. The module must hold greenlet. */
bool greenlet_starts_at(struct module *module, uint64_t elf_address);

/* Whether it lies in the function that replaces one greenlet's stack and frames by another's. */
bool greenlet_switches_at(struct module *module, uint64_t elf_address);
