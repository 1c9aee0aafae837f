/* Files mapped for reading, which someone else may cut short at any time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Returns NULL and sets errno on failure. From the first call on, what has been cut off any mapped
 * file reads as zeros, in place of ending the process with SIGBUS.
 */
const uint8_t *file_map(int fd, size_t size);
void file_unmap(const uint8_t *bytes, size_t size);
