#include "cli/mpi/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/fault.h"

enum { MOST_AT_ONCE = 1 << 30 }; /* bytes, since MPI counts in ints */

static const char *verb_of(const File *file) {
    return file->writes ? "write" : "read";
}

static bool went_well(const File *file, int code) {
    if (code == MPI_SUCCESS)
        return true;
    char cause[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, cause, &(int){0});
    return FAULT("cannot %s %s: %s", verb_of(file), file->name, cause);
}

/* MPI is given the name of a descriptor, not the path. ROMIO would take the part of a path before a
 * colon for a type of file system, and Open MPI's own component has no way to write such a prefix.
 */
bool file_open(File *file, const char *path, const char *name, bool writes) {
    *file = (File){.name = name, .writes = writes};
    file->descriptor = open(path, writes ? O_WRONLY : O_RDONLY);
    if (file->descriptor < 0)
        return SYSTEM_FAULT(verb_of(file), name);
    char alias[32];
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", file->descriptor);
    int mode = writes ? MPI_MODE_WRONLY : MPI_MODE_RDONLY;
    file->is_open =
        went_well(file, MPI_File_open(MPI_COMM_SELF, alias, mode, MPI_INFO_NULL, &file->handle));
    if (!file->is_open)
        close(file->descriptor);
    return file->is_open;
}

bool file_select(const File *file, int64_t first, int count, int size, int64_t stride) {
    MPI_Datatype run = MPI_DATATYPE_NULL, spaced = MPI_DATATYPE_NULL;
    MPI_Type_vector(count, size, size, MPI_BYTE, &run);
    MPI_Type_create_resized(run, 0, stride, &spaced);
    MPI_Type_commit(&spaced);
    int code = MPI_File_set_view(file->handle, first, MPI_BYTE, spaced, "native", MPI_INFO_NULL);
    MPI_Type_free(&spaced);
    MPI_Type_free(&run);
    return went_well(file, code);
}

static bool transfer(const File *file, int64_t offset, char *memory, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        int count = bytes - done < MOST_AT_ONCE ? (int)(bytes - done) : MOST_AT_ONCE, moved = 0;
        MPI_Offset at = offset + done;
        MPI_Status status;
        int code =
            file->writes
                ? MPI_File_write_at(file->handle, at, memory + done, count, MPI_BYTE, &status)
                : MPI_File_read_at(file->handle, at, memory + done, count, MPI_BYTE, &status);
        if (!went_well(file, code))
            return false;
        /* Open MPI reports a full disk only in this count. */
        MPI_Get_count(&status, MPI_BYTE, &moved);
        if (moved <= 0 || moved > count)
            return FAULT("cannot %s %s: %s", verb_of(file), file->name,
                         file->writes ? "the file system took only a part; is it full?"
                                      : "it ends too soon");
        done += moved;
    }
    return true;
}

bool file_read(const File *file, int64_t offset, void *into, int64_t bytes) {
    return transfer(file, offset, into, bytes);
}

bool file_write(const File *file, int64_t offset, const void *from, int64_t bytes) {
    return transfer(file, offset, (char *)from, bytes);
}

bool file_close(File *file) {
    if (!file->is_open)
        return true;
    file->is_open = false;
    bool synced = !file->writes || fault_status() || went_well(file, MPI_File_sync(file->handle));
    bool closed = went_well(file, MPI_File_close(&file->handle));
    close(file->descriptor);
    return closed && synced;
}
