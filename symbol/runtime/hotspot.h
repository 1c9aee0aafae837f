/* HotSpot, the virtual machine of OpenJDK. */
#pragma once

#define FIRST_JAVA 8
#define LAST_JAVA 25

/* Its image's facts: the ELF addresses of the pointers to its three tables about itself. */
enum hotspot_fact {
    HOTSPOT_FIELDS,
    HOTSPOT_TYPES,
    HOTSPOT_CONSTANTS,
    HOTSPOT_FACT_COUNT,
};

/* The size of an entry of each. */
enum {
    HOTSPOT_FIELD_SIZE = 48,
    HOTSPOT_TYPE_SIZE = 40,
    HOTSPOT_CONSTANT_SIZE = 16,
};
