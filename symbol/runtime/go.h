/* What a Go binary tells of itself, as facts of its image. */
#pragma once

/* Where its variables that hold pointers lie: those with a first value, and the others. */
enum go_fact {
    GO_DATA_START,
    GO_DATA_SIZE,
    GO_ZEROED_START,
    GO_ZEROED_SIZE,
};
