/* The attributes that say what a thread waited on, and for whom. They are part of the format. */
#pragma once

#define WAIT_KEY "wait"                         /* text: the thing */
#define WAITED_THREAD_KEY "waited_for_thread"   /* the ID of the one that holds it */
#define WAITED_PROCESS_KEY "waited_for_process" /* or of the process at its other end */
#define WAKER_KEY "woken_by"                    /* a thread's ID, on the last part of a wait */
#define INFERRED_KEY                                                                               \
    "inferred" /* 1: its length is of other moments, as of waits that were missed */
#define KERNEL_STACK_KEY "kernel_stack" /* text: names and spaces, innermost first */
#define TASK_KEY "task"                 /* text: its own name, or that of its first function */
#define SUSPENDED_KEY "suspended_tasks" /* how many the sample stands for, all at the same time */

/*
 * Only a stack tells what a futex is part of. So a recording has its address, and the IDs that lie
 * where each kind of thing would keep one, and the resolver makes the keys above of them.
 */
#define FUTEX_KEY "futex"
#define FUTEX_OWNER_KEY "futex_owner"
#define FUTEX_WRITER_KEY "futex_writer"
#define FUTEX_JOINED_KEY "futex_joined"

/* The first words of things. */
#define THING_CHILD "child"
#define THING_EVENTS "events"
#define THING_EVENT_LOOP "event loop"
#define THING_SIGNAL "signal"
#define THING_SLEEP "sleep"
#define THING_SOCKET "socket"
#define THING_EMPTY_PIPE "pipe (empty)"
#define THING_FULL_PIPE "pipe (full)"
#define THING_LOCK "lock"
#define THING_RWLOCK "rwlock"
#define THING_FILE "file"
#define THING_FILE_LOCK "file lock"
#define THING_CONDITION "condition"
#define THING_SEMAPHORE "semaphore"
#define THING_FUTEX "futex"
#define THING_THREAD "thread"
#define THING_INTERPRETER_LOCK "interpreter lock"
