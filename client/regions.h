/* Pausing and resuming, by marks in a ring that a recorder hands out. */
#pragma once

/* Has the next mark look for a recorder at once. */
void regions_look_again(void);
