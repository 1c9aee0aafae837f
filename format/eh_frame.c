#include "format/eh_frame.h"

#include <dwarf.h>

enum {
    TABLE_ROW_SIZE = 8
};

static uint64_t read_encoded(const struct placed_bytes *section, struct cursor *in,
                             uint8_t encoding)
{
    const bool relative = (encoding & 0x70) == DW_EH_PE_pcrel && in->at;
    const uint64_t base = relative ? section->address + (uint64_t)(in->at - section->bytes.at) : 0;
    const uint8_t format = encoding & 0x07;
    if (format == DW_EH_PE_uleb128)
        return base + cursor_varint(in);
    const size_t width = format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8;
    return base + (encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(in, width)
                                              : cursor_fixed(in, width));
}

bool cie_parse(const struct placed_bytes *section, struct cursor in, struct cie *cie)
{
    const uint8_t version = cursor_u8(&in);
    const char *augmentation = cursor_string(&in);
    *cie = (struct cie){.has_augmentation = augmentation[0] == 'z'};
    if (version >= 4)
        cursor_u16(&in); /* the sizes of an address and a segment */
    cie->code_alignment = cursor_varint(&in);
    cie->data_alignment = cursor_signed_varint(&in);
    cie->return_column = version == 1 ? cursor_u8(&in) : cursor_varint(&in);
    struct cursor data = cursor_part(&in, cie->has_augmentation ? cursor_varint(&in) : 0);
    for (const char *letter = augmentation; cie->has_augmentation && *letter; letter++) {
        if (*letter == 'R')
            cie->address_encoding = cursor_u8(&data);
        else if (*letter == 'P')
            read_encoded(section, &data, cursor_u8(&data));
        else if (*letter == 'L')
            cursor_u8(&data);
        cie->is_signal_frame |= *letter == 'S';
    }
    cie->instructions = in;
    return !data.failed && (cie->has_augmentation || !augmentation[0]);
}

bool fde_parse(const struct placed_bytes *section, struct cursor in, const struct cie *cie,
               struct fde *fde)
{
    fde->start = read_encoded(section, &in, cie->address_encoding);
    fde->size = read_encoded(section, &in, cie->address_encoding & 0x0f);
    if (cie->has_augmentation)
        cursor_sized(&in);
    fde->instructions = in;
    return !in.failed;
}

struct frame_index frame_index_parse(const struct placed_bytes *header)
{
    struct cursor in = header->bytes;
    const uint8_t version = cursor_u8(&in), pointer_encoding = cursor_u8(&in);
    const uint8_t count_encoding = cursor_u8(&in), table_encoding = cursor_u8(&in);
    struct frame_index index = {header->address, read_encoded(header, &in, pointer_encoding), {0}};
    if (version == 1 && count_encoding == DW_EH_PE_udata4 &&
        table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        index.table = cursor_part(&in, (uint64_t)cursor_u32(&in) * TABLE_ROW_SIZE);
    return index;
}

static uint64_t table_field(const struct frame_index *index, size_t row, size_t offset)
{
    int32_t field;
    memcpy(&field, index->table.at + row * TABLE_ROW_SIZE + offset, sizeof field);
    return index->address + (uint64_t)(int64_t)field;
}

uint64_t frame_index_find(const struct frame_index *index, uint64_t elf_address)
{
    size_t row = 0, count = index->table.left / TABLE_ROW_SIZE;
    if (!count)
        return 0;
    /* Without a branch, which would be mispredicted at every other step. */
    for (; count > 1; count -= count / 2)
        row += table_field(index, row + count / 2, 0) <= elf_address ? count / 2 : 0;
    return table_field(index, row, 0) <= elf_address ? table_field(index, row, 4) : 0;
}

static struct cursor body_at(const struct placed_bytes *section, uint64_t address, uint32_t *id)
{
    struct cursor rest = cursor_at(section->bytes, address - section->address);
    struct cursor body = cursor_part(&rest, cursor_u32(&rest));
    *id = cursor_u32(&body);
    return body;
}

bool fde_at(const struct placed_bytes *section, uint64_t address, struct cie *cie, struct fde *fde)
{
    uint32_t distance_to_cie, cie_id;
    const struct cursor fde_body = body_at(section, address, &distance_to_cie);
    const struct cursor cie_body = body_at(section, address + 4 - distance_to_cie, &cie_id);
    return distance_to_cie && !cie_id && cie_parse(section, cie_body, cie) &&
           fde_parse(section, fde_body, cie, fde);
}

void frame_index_widest_step(const struct frame_index *index, uint64_t *from, uint64_t *to)
{
    *from = *to = 0;
    uint64_t last = 0;
    for (struct cursor rest = index->table; rest.left >= 8; cursor_u32(&rest)) {
        const uint64_t start = index->address + (uint64_t)cursor_signed(&rest, 4);
        if (last && start - last > *to - *from) {
            *from = last;
            *to = start;
        }
        last = start;
    }
}
