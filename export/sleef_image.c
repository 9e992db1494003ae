/* The file is one that a loader accepts, so its offsets are trusted. */
#include "export/sleef_image.h"

#include <elf.h>
#include <string.h>

#include "base/numbers.h"
#include "export/parts.h"
#include "ir/sleef.h"

typedef struct Sections {
    const Elf64_Shdr *items;
    int count;
} Sections;

static const void *in_file(const SleefImage *image, size_t offset) {
    return image->file.data + offset;
}

static Sections sections_of(const SleefImage *image) {
    const Elf64_Ehdr *header = in_file(image, 0);
    return (Sections){in_file(image, header->e_shoff), header->e_shnum};
}

/* The rest are the loader's own tables. */
static bool is_code_or_data(const Elf64_Shdr *section) {
    return section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_ALLOC;
}

/* The largest page size that the library was linked for. */
static size_t page_bytes(const SleefImage *image) {
    const Elf64_Ehdr *header = in_file(image, 0);
    const Elf64_Phdr *segment = in_file(image, header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    return segment->p_align;
}

static void lay_out(Arena *arena, SleefImage *image) {
    Sections sections = sections_of(image);
    size_t page = image->alignment = page_bytes(image);
    int64_t start = INT64_MAX, writable = INT64_MAX, end = 0;
    FOR_EACH (section, sections) {
        if (!is_code_or_data(section))
            continue;
        start = least(start, (int64_t)section->sh_addr);
        end = most(end, (int64_t)(section->sh_addr + section->sh_size));
        if (section->sh_flags & SHF_WRITE)
            writable = least(writable, (int64_t)section->sh_addr);
    }
    image->start = (size_t)start / page * page;
    image->writable_start = (size_t)writable / page * page - image->start;
    size_t bytes = ((size_t)end + page - 1) / page * page - image->start;
    char *memory = NEW_ARRAY(arena, char, bytes);
    FOR_EACH (section, sections)
        if (is_code_or_data(section))
            memcpy(memory + (section->sh_addr - image->start), in_file(image, section->sh_offset),
                   section->sh_size);
    image->memory = (Bytes){memory, bytes};
}

/* Of the C library, a math routine uses only the stack protector's guard. Any constant will do for
 * that, so whatever is defined elsewhere is given the image's first word. */
static void list_pointers(Arena *arena, SleefImage *image, const Elf64_Shdr *section) {
    const Elf64_Rela *relocations = in_file(image, section->sh_offset);
    const Elf64_Sym *symbols = in_file(image, sections_of(image).items[section->sh_link].sh_offset);
    for (size_t i = 0; i < section->sh_size / sizeof *relocations; i++) {
        size_t place = relocations[i].r_offset - image->start;
        size_t target =
            symbols[ELF64_R_SYM(relocations[i].r_info)].st_value + (size_t)relocations[i].r_addend;
        if (place >= image->writable_start && place < image->memory.size)
            PUSH(arena, image->pointers,
                 (ImagePointer){(int)place, target ? (int)(target - image->start) : 0});
    }
}

SleefImage sleef_image_read(const Export *job) {
    const char *path = job->target->architecture == HOST_ARCHITECTURE
                           ? sleef_library_path()
                           : math_part_path(job, "sleef.image");
    SleefImage image = {.file = read_whole(job->arena, path)};
    lay_out(job->arena, &image);
    Sections sections = sections_of(&image);
    FOR_EACH (section, sections)
        if (section->sh_type == SHT_RELA)
            list_pointers(job->arena, &image, section);
    return image;
}

size_t sleef_image_find(const Export *job, const SleefImage *image, const char *name) {
    Sections sections = sections_of(image);
    FOR_EACH (section, sections) {
        if (section->sh_type != SHT_DYNSYM)
            continue;
        const Elf64_Sym *symbols = in_file(image, section->sh_offset);
        const char *names = in_file(image, sections.items[section->sh_link].sh_offset);
        for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++)
            if (strcmp(names + symbols[i].st_name, name) == 0)
                return symbols[i].st_value - image->start;
    }
    error_throw(job->arena->error, LK_ERROR_UNAVAILABLE, NOWHERE,
                "the SLEEF for %s has no function %s", job->target->name, name);
}
