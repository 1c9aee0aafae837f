/* Descriptions of terminals, for a machine that has none installed. */
#pragma once

/* That of the terminal as a value for TERMINFO. NULL if this sprof has none. */
const char *carried_terminal_description(const char *name);
