/*
 * A file is named by its key, and holds a checksum and then the cubin. It gets that name only when it is
 * whole. It is not synced, since the checksum shows what a power cut has left. Its time of modification is
 * that of its last use.
 */
#include "gpu/device/compiler/cubin_cache.h"

#include "protocol/base/files.h"
#include "protocol/base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECKSUM_BYTES = sizeof(sha256_text) - 1,
    MAX_FILE_BYTES = 64 << 20
};

/* It covers the key too, so that a file under another's name is not taken. */
static sha256_text checksum_of(const sha256_text *key, const cubin *code)
{
    gnutls_hash_hd_t hash = sha256_begin();
    gnutls_hash(hash, key->text, CHECKSUM_BYTES);
    gnutls_hash(hash, code->bytes, code->length);
    return sha256_end(hash);
}

static char *path_of(const char *folder, const sha256_text *key)
{
    return must_format("%s/%s.cubin", folder, key->text);
}

static bool read_checked(FILE *file, const sha256_text *key, cubin *found)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || status.st_size <= CHECKSUM_BYTES ||
        status.st_size > MAX_FILE_BYTES) {
        return false;
    }
    sha256_text recorded = {0};
    found->length = (size_t)status.st_size - CHECKSUM_BYTES;
    found->bytes = must_allocate(found->length);
    if (fread(recorded.text, CHECKSUM_BYTES, 1, file) != 1 ||
        fread(found->bytes, found->length, 1, file) != 1 ||
        strcmp(recorded.text, checksum_of(key, found).text) != 0) {
        free(found->bytes);
        return false;
    }
    return true;
}

bool cubin_cache_find(const char *folder, const sha256_text *key, cubin *found)
{
    char *const path = path_of(folder, key);
    FILE *const file = fopen(path, "rbe");
    free(path);
    if (file == NULL) {
        return false;
    }
    const bool is_found = read_checked(file, key, found);
    if (is_found) {
        futimens(fileno(file), NULL);
    }
    fclose(file);
    return is_found;
}

/* Closes the file. */
static bool write_checked(int descriptor, const sha256_text *key, const cubin *added)
{
    const sha256_text checksum = checksum_of(key, added);
    const bool is_written = write(descriptor, checksum.text, CHECKSUM_BYTES) == CHECKSUM_BYTES &&
                            write(descriptor, added->bytes, added->length) == (ssize_t)added->length;
    return close(descriptor) == 0 && is_written;
}

typedef struct {
    char name[NAME_MAX + 1];
    double used_at;
    int64_t bytes;
} cached_file;

static int latest_first(const void *a, const void *b)
{
    const double first = ((const cached_file *)a)->used_at;
    const double second = ((const cached_file *)b)->used_at;
    return (first < second) - (first > second);
}

/* Or what a writer that was killed has left of one. */
static bool is_own_file(const char *name)
{
    return strspn(name, "0123456789abcdef") == CHECKSUM_BYTES &&
           strncmp(name + CHECKSUM_BYTES, ".cubin", strlen(".cubin")) == 0;
}

static size_t list_files(DIR *folder, cached_file **files)
{
    size_t count = 0;
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        struct stat status;
        if (is_own_file(entry->d_name) && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0) {
            *files = must_grow(*files, count, sizeof **files);
            cached_file *const file = &(*files)[count++];
            snprintf(file->name, sizeof file->name, "%s", entry->d_name);
            file->used_at = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
            file->bytes = status.st_size;
        }
    }
    return count;
}

static void prune(const char *path, int64_t max_bytes)
{
    DIR *const folder = opendir(path);
    if (folder == NULL) {
        return;
    }
    cached_file *files = NULL;
    const size_t count = list_files(folder, &files);
    if (count > 0) {
        qsort(files, count, sizeof *files, latest_first);
    }
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += files[i].bytes;
        if (total > max_bytes) {
            unlinkat(dirfd(folder), files[i].name, 0);
        }
    }
    free(files);
    closedir(folder);
}

void cubin_cache_add(const char *folder, const sha256_text *key, const cubin *added, int64_t max_bytes)
{
    char *const path = path_of(folder, key);
    char *const partial = must_format("%s.XXXXXX", path);
    const int descriptor = folder_create(folder, &(failure){0}) ? mkostemp(partial, O_CLOEXEC) : -1;
    if (descriptor >= 0 && !(write_checked(descriptor, key, added) && rename(partial, path) == 0)) {
        unlink(partial);
    }
    free(partial);
    free(path);
    prune(folder, max_bytes);
}
