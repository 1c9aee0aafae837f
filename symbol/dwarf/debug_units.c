#include "symbol/dwarf/debug_units.h"

#include <dwarf.h>

#include "symbol/dwarf/code_match.h"
#include "symbol/find/locate.h"

static void add_range(struct debug_units *units, Dwarf_Die unit, uint64_t start, uint64_t end)
{
    if (start != 0 && start < end)
        VEC_PUSH(&units->ranges, {.start = start, .end = end, .unit = unit});
}

/* Maps a unit's offset to one more than that of its list, for the lists of the usual form. */
static void index_lists(struct cursor section, struct idmap *lists)
{
    for (struct cursor rest = section; rest.left;) {
        const size_t offset = section.left - rest.left;
        struct cursor list = cursor_part(&rest, cursor_u32(&rest));
        const uint16_t version = cursor_u16(&list);
        const uint32_t unit = cursor_u32(&list);
        if (version == 2 && cursor_u16(&list) == sizeof(uint64_t))
            idmap_put(lists, unit, offset + 1);
    }
}

/* A discarded function's pair may look like the list's end, so all of it is read. */
static bool add_listed_ranges(struct debug_units *units, Dwarf_Die unit, struct cursor rest)
{
    enum {
        HEADER_REST = 12,
        PAIR_SIZE = 16
    };
    const size_t count = units->ranges.count;
    struct cursor pairs = cursor_at(cursor_part(&rest, cursor_u32(&rest)), HEADER_REST);
    while (pairs.left >= PAIR_SIZE) {
        const uint64_t start = cursor_u64(&pairs);
        add_range(units, unit, start, start + cursor_u64(&pairs));
    }
    return units->ranges.count > count;
}

/* Asking a unit is slow, but clang's are not in .debug_aranges. */
static void index_units(struct debug_units *units)
{
    const struct elf_section *listed = elf_file_debug_section(units->file.sections, "aranges");
    const struct cursor section = listed ? listed->data : (struct cursor){0};
    CLEANUP(idmap_deinit) struct idmap lists = {0};
    index_lists(section, &lists);
    Dwarf_CU *cu = NULL;
    Dwarf_Die unit;
    while (dwarf_get_units(units->file.dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0) {
        const size_t list =
            unit.addr ? idmap_get(&lists, dwarf_dieoffset(&unit) - dwarf_cuoffset(&unit)) : 0;
        if (list && add_listed_ranges(units, unit, cursor_at(section, list - 1)))
            continue;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0;
             unit.addr && (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            add_range(units, unit, start, end);
    }
    VEC_SORT_BY(&units->ranges, start);
    uint64_t reach = 0;
    VEC_FOR (range, &units->ranges)
        range->reach = reach = MAX(reach, range->end);
}

struct error *debug_units_open(struct debug_units *units, struct module *module, enum dwarf_use use)
{
    *units = (struct debug_units){.module = module};
    const struct elf_file *file = module_debug_file(module);
    if (!file || !elf_file_debug_section(file, "info"))
        return NULL;
    TRY(dwarf_file_open(&units->file, file, use));
    if (elf_file_section(file, ".gnu_debugaltlink")) {
        units->common_file = locate_common_file(module->search, file);
        if (!units->common_file)
            return error_new("the file that %s shares with others through dwz is missing",
                             file->path);
        TRY(dwarf_file_open(&units->common, units->common_file, use));
        dwarf_setalt(units->file.dwarf, units->common.dwarf);
    }
    index_units(units);
    return NULL;
}

void debug_units_close(struct debug_units *units)
{
    VEC_FREE(&units->ranges);
    dwarf_file_close(&units->file);
    dwarf_file_close(&units->common);
    elf_file_destroy(units->common_file);
}

/* Of units that each had a copy of a function, the first one's was kept. */
static void add_claim(struct unit_claims *claims, struct unit_range *range, bool is_sound)
{
    const size_t first = is_sound ? 0 : claims->sound_count;
    size_t place = is_sound ? claims->sound_count : claims->count;
    while (place > first && claims->ranges[place - 1]->unit.addr > range->unit.addr)
        place--;
    if (place == MAX_UNIT_CLAIMS)
        return;
    claims->count = MIN(claims->count + 1, (size_t)MAX_UNIT_CLAIMS);
    claims->sound_count = MIN(claims->sound_count + is_sound, (size_t)MAX_UNIT_CLAIMS);
    for (size_t i = claims->count - 1; i > place; i--)
        claims->ranges[i] = claims->ranges[i - 1];
    claims->ranges[place] = range;
}

struct unit_claims debug_units_find(const struct debug_units *units, uint64_t elf_address)
{
    struct unit_claims claims = {0};
    const struct unit_range *judged = NULL;
    bool is_sound = false;
    for (size_t number = VEC_COUNT_UP_TO(&units->ranges, start, elf_address);
         number && units->ranges.items[number - 1].reach > elf_address; number--) {
        struct unit_range *range = &units->ranges.items[number - 1];
        if (range->end <= elf_address)
            continue;
        if (!judged || judged->start != range->start || judged->end != range->end)
            is_sound = !code_range_cuts_function(units->module, range->start, range->end);
        judged = range;
        add_claim(&claims, range, is_sound);
    }
    return claims;
}

bool debug_unit_contents(Dwarf_Die *unit, Dwarf_Die *contents)
{
    uint8_t type;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, contents, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton)
        return contents->addr != NULL;
    *contents = *unit;
    return true;
}
