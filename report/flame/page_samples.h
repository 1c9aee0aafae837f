/* A profile's samples for the page, summed by thread, node, labels and slice of time. */
#pragma once

#include "format/base/json.h"
#include "format/base/output.h"
#include "report/query/calltree.h"

struct page_samples {
    const struct calltree *tree;
    const uint32_t *places;        /* of its nodes in the page's list */
    const struct selector *idling; /* it may be zeroed */
    struct json *json;
    struct output *out; /* which the JSON goes to */
};

void page_samples_add(const struct page_samples *page);
