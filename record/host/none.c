/* A CPU that sprof cannot record. No session starts there, so nothing calls these. */
#include "format/arch/native.h"
#include "record/host/host.h"

#ifdef NATIVE_NONE

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

const bool host_can_record = false;

bool host_read_stopped_thread(uint32_t tid, struct stopped_thread *thread)
{
    abort();
}

uint64_t host_first_argument(uint32_t tid, const struct stopped_thread *thread)
{
    abort();
}

void host_mend_system_call(uint32_t tid, const struct stopped_thread *thread)
{
    abort();
}

void host_infer_blocked_registers(int64_t syscall, const uint64_t arguments[6],
                                  uint64_t registers[MAX_REGISTERS])
{
    abort();
}

size_t host_tid_offset(uint64_t pthread, const uint64_t words[4])
{
    abort();
}

#endif
