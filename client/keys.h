/* The keys of labels, which the process context publishes by number. */
#pragma once

#define NO_KEY (-1)
#define MAX_KEY_LENGTH 255

/* Adds the key if it is new. NO_KEY if it is too long, or there are too many. */
int key_number(const char *key);

/* The same without adding it. */
int known_key_number(const char *key);
