#include "format/base/json.h"

#include <math.h>

#include "format/base/text.h"
#include "format/base/units.h"

static void add_quoted(struct buf *out, const char *text)
{
    buf_add_byte(out, '"');
    while (*text) {
        const uint32_t character = utf8_next(&text);
        /* Inside a script element, only "</" and "<!" mean anything to HTML. */
        const bool markup = character == '<' && (*text == '/' || *text == '!');
        if (character == '"' || character == '\\')
            buf_add_byte(out, '\\');
        if (markup || is_control_character(character))
            buf_printf(out, "\\u%04x", character);
        else
            utf8_add(out, character);
    }
    buf_add_byte(out, '"');
}

static void new_line(struct json *json)
{
    if (json->indented)
        buf_printf(json->out, "\n%*s", (int)json->depth * 2, "");
}

static void begin_value(struct json *json, const char *key)
{
    if (json->after_value)
        buf_add_byte(json->out, ',');
    if (json->depth > 0)
        new_line(json);
    if (key) {
        add_quoted(json->out, key);
        buf_add_text(json->out, json->indented ? ": " : ":");
    }
    json->after_value = true;
}

static void begin_group(struct json *json, const char *key, uint8_t bracket)
{
    begin_value(json, key);
    buf_add_byte(json->out, bracket);
    json->depth++;
    json->after_value = false;
}

static void end_group(struct json *json, uint8_t bracket)
{
    json->depth--;
    if (json->after_value)
        new_line(json);
    buf_add_byte(json->out, bracket);
    json->after_value = true;
    if (json->depth == 0)
        buf_add_byte(json->out, '\n');
}

void json_begin_object(struct json *json, const char *key)
{
    begin_group(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_group(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_group(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_group(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    add_quoted(json->out, text);
}

void json_scaled(struct json *json, const char *key, int64_t value, int64_t scale)
{
    begin_value(json, key);
    text_add_decimal(json->out, value, scale);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    json_scaled(json, key, value, 1);
}

void json_number(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    buf_printf(json->out, "%.12g", isfinite(value) ? value : 0);
}

void json_literal(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    buf_add_text(json->out, text);
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_literal(json, key, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    json_literal(json, key, "null");
}
