/* Where PHP keeps what sprof reads. layouts/measure_php.py makes the table. */
#pragma once

#include <stdint.h>

/* Offsets in bytes, named by structure and member, unless a comment says otherwise. */
enum php_field {
    PHP_GLOBALS_FRAME,
    PHP_FRAME_INSTRUCTION,
    PHP_FRAME_FUNCTION,
    PHP_FRAME_THIS, /* a value, whose type's word holds the flags of the call */
    PHP_FRAME_CALLER,
    PHP_FUNCTION_NAME,
    PHP_FUNCTION_CLASS,
    PHP_FUNCTION_HANDLER,
    PHP_CODE_INSTRUCTIONS,
    PHP_CODE_COUNT,
    PHP_CODE_FILE,
    PHP_CODE_FIRST_LINE, /* the last follows it */
    PHP_INSTRUCTION_LINE,
    PHP_INSTRUCTION_SIZE, /* of the whole */
    PHP_CLASS_NAME,
    PHP_STRING_LENGTH,
    PHP_STRING_DATA,
    PHP_GENERATOR_FRAME,
    PHP_GENERATOR_DELEGATE,
    PHP_FIELD_COUNT,
};

struct php_layout {
    unsigned major, minor;
    uint16_t at[PHP_FIELD_COUNT];
};

/* NULL for an unknown version. */
const struct php_layout *php_layout_for(unsigned major, unsigned minor);
