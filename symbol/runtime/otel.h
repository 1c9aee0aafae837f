/* How a binary's code finds OpenTelemetry's thread context, as facts of its image. */
#pragma once

enum otel_fact {
    OTEL_ACCESS,
    OTEL_PLACE, /* the ELF address of what the loader fills in; in a program, the variable's offset
                 */
};

enum otel_access {
    ACCESS_IN_PROGRAM,
    ACCESS_BY_DESCRIPTOR,
    ACCESS_BY_MODULE,
    ACCESS_BY_OFFSET,
};
