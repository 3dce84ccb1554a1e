#include "gpu/runtime/build_id.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t round_up(size_t bytes, size_t alignment)
{
    return (bytes + alignment - 1) / alignment * alignment;
}

static void write_hex(build_id *found, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count && 2 * i + 2 < sizeof found->hex; i++) {
        snprintf(found->hex + 2 * i, 3, "%02x", bytes[i]);
    }
}

/* A note is a header, a name and a value. The last two are padded to their segment's alignment. */
static void search_notes(build_id *found, const unsigned char *notes, size_t length, size_t alignment)
{
    ElfW(Nhdr) note;
    for (size_t start = 0; start + sizeof note <= length;) {
        memcpy(&note, notes + start, sizeof note);
        const size_t value = round_up(start + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + start + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            write_hex(found, notes + value, note.n_descsz);
        }
        start = round_up(value + note.n_descsz, alignment);
    }
}

/* The first object that the loader lists is the program, so this ends the listing. */
static int search_program(struct dl_phdr_info *program, size_t size, void *found)
{
    (void)size;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
            const unsigned char *const notes = (const unsigned char *)(program->dlpi_addr + segment->p_vaddr);
            search_notes(found, notes, segment->p_memsz, segment->p_align == 8 ? 8 : 4);
        }
    }
    return 1;
}

build_id build_id_of_program(void)
{
    build_id found = {0};
    dl_iterate_phdr(search_program, &found);
    if (found.hex[0] == '\0') {
        abort(); /* gpu/CMakeLists.txt has the linker write one */
    }
    return found;
}
