/* The parts of a path, taken as text. */
#pragma once

/* The part of a path after its last slash. */
const char *path_base(const char *path);

/* The part before it, for the caller to free: "." if there is none. */
char *path_directory(const char *path);

/* Drops "." and doubled slashes, and ".." with the name before it. Links are not followed. */
void path_simplify(char *path);
