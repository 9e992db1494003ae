#include "export/archive.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/text.h"

static const char MAGIC[] = "!<arch>\n";
enum { HEADING_BYTES = 60 };

/* Each member starts at an even offset. */
static size_t member_bytes(size_t size) {
    return HEADING_BYTES + size + size % 2;
}

/* With no date and no owner, so that an export can be repeated exactly. */
static char *put_member(Arena *arena, char *at, const char *name, Bytes content) {
    memcpy(at,
           text_format(arena, "%-16s%-12d%-6d%-6d%-8o%-10zu`\n", text_format(arena, "%s/", name), 0,
                       0, 0, 0644, content.size),
           HEADING_BYTES);
    memcpy(at + HEADING_BYTES, content.data, content.size);
    if (content.size % 2)
        at[HEADING_BYTES + content.size] = '\n';
    return at + member_bytes(content.size);
}

/* A count, the offset of each symbol's member, and the names. */
static Bytes write_index(Arena *arena, MemberList members) {
    uint32_t count = 0;
    size_t size = sizeof count;
    FOR_EACH (member, members)
        for (int i = 0; i < member->symbol_count; i++, count++)
            size += sizeof count + strlen(member->symbols[i]) + 1;
    uint32_t *index = arena_alloc(arena, size), *number = index;
    char *name = (char *)(index + 1 + count);
    *number++ = htonl(count);
    size_t offset = strlen(MAGIC) + member_bytes(size);
    FOR_EACH (member, members) {
        for (int i = 0; i < member->symbol_count; i++) {
            *number++ = htonl((uint32_t)offset);
            name = stpcpy(name, member->symbols[i]) + 1;
        }
        offset += member_bytes(member->object.size);
    }
    return (Bytes){(const char *)index, size};
}

Bytes write_archive(Arena *arena, MemberList members) {
    Bytes index = write_index(arena, members);
    size_t size = strlen(MAGIC) + member_bytes(index.size);
    FOR_EACH (member, members)
        size += member_bytes(member->object.size);
    char *archive = arena_alloc(arena, size);
    char *at = put_member(arena, stpcpy(archive, MAGIC), "", index);
    FOR_EACH (member, members)
        at = put_member(arena, at, member->name, member->object);
    return (Bytes){archive, size};
}
