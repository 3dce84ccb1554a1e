#include "protocol/formats/tiff/file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static tmsize_t on_read(thandle_t handle, void *bytes, tmsize_t count)
{
    tiff_file *const file = handle;
    const tmsize_t found = (tmsize_t)fread(bytes, 1, (size_t)count, file->stream);
    if (found < count) {
        const bool is_big = file->tiff != NULL && TIFFIsBigTIFF(file->tiff);
        file->read_past_end = true;
        file->lost_link |= count == sizeof(uint32_t) || (is_big && count == sizeof(uint64_t));
    }
    return found;
}

static tmsize_t on_write(thandle_t handle, void *bytes, tmsize_t count)
{
    (void)handle;
    (void)bytes;
    (void)count;
    return -1;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    tiff_file *const file = handle;
    file->read_past_end |= whence == SEEK_SET && offset > file->size;
    return fseeko(file->stream, (off_t)offset, whence) == 0 ? (toff_t)ftello(file->stream) : (toff_t)-1;
}

static int on_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

static toff_t on_size(thandle_t handle)
{
    const tiff_file *const file = handle;
    return file->size;
}

__attribute__((format(printf, 4, 0))) static int on_error(TIFF *tiff, void *context, const char *module,
                                                          const char *format, va_list arguments)
{
    (void)tiff;
    (void)module;
    tiff_file *const file = context;
    if (file->error.text[0] == '\0') {
        vsnprintf(file->error.text, sizeof file->error.text, format, arguments);
        text_make_one_line(file->error.text);
    }
    return 1;
}

/* Most warnings are about private tags. But the fax and JPEG decoders only warn of pixels that they lost. */
__attribute__((format(printf, 4, 0))) static int on_warning(TIFF *tiff, void *context, const char *module,
                                                            const char *format, va_list arguments)
{
    if (module != NULL && (strncmp(module, "Fax", 3) == 0 || strcmp(module, "JPEGLib") == 0)) {
        on_error(tiff, context, module, format, arguments);
    }
    return 1;
}

/* A TIFF is read out of order, so a gzipped one is unpacked into a file that has no name. */
static FILE *unpack(const source_location *location, failure *why)
{
    source in;
    if (!source_open_binary(&in, location, why)) {
        return NULL;
    }
    FILE *const copy = tmpfile();
    bool written = copy != NULL;
    while (written && source_peek(&in) != SOURCE_END) {
        written = fwrite(in.next, (size_t)(in.end - in.next), 1, copy) == 1;
        in.next = in.end;
    }
    written = (written && fflush(copy) == 0) || fail_errno(why, "cannot unpack the gzipped TIFF");
    if (source_close(&in, why) && written) {
        return copy;
    }
    if (copy != NULL) {
        fclose(copy);
    }
    return NULL;
}

static FILE *open_stream(const source_location *location, failure *why)
{
    static const int GZIP_FIRST_BYTE = 0x1F;
    FILE *const stream = location->text != NULL ? fmemopen((void *)location->text, location->length, "r")
                                                : fopen(location->path, "rbe");
    if (stream == NULL) {
        fail_errno(why, "cannot open the file");
        return NULL;
    }
    if (getc(stream) != GZIP_FIRST_BYTE) {
        return stream;
    }
    fclose(stream);
    return unpack(location, why);
}

/* Ends the reading of a directory. Errors that libtiff survived are about tags that are not needed. */
static bool accept_directory(tiff_file *file, bool was_read, failure *why)
{
    if (!was_read || file->lost_link) {
        return tiff_fail(file, why);
    }
    file->error.text[0] = '\0';
    file->read_past_end = false;
    const source_location *const location = file->location;
    return location->keep_going == NULL || location->keep_going(location->context) ||
           fail(why, FAIL_CANCELLED, NULL, "reading was interrupted");
}

bool tiff_open(tiff_file *file, const source_location *location, failure *why)
{
    *file = (tiff_file){.location = location, .stream = open_stream(location, why)};
    if (file->stream == NULL) {
        return false;
    }
    file->size = on_seek(file, 0, SEEK_END);
    on_seek(file, 0, SEEK_SET);

    TIFFOpenOptions *const options = TIFFOpenOptionsAlloc();
    if (options != NULL) {
        TIFFOpenOptionsSetMaxSingleMemAlloc(options, TIFF_MAX_STRIP_BYTES + (1 << 20));
        TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
        TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
        /* "h" reads only the header, so that on_read knows the variant before the first directory. */
        file->tiff = TIFFClientOpenExt("image", "rhm", file, on_read, on_write, on_seek, on_close, on_size,
                                       NULL, NULL, options);
        TIFFOpenOptionsFree(options);
    }
    if (!accept_directory(file, file->tiff != NULL && TIFFReadDirectory(file->tiff), why)) {
        tiff_close(file);
        return false;
    }
    return true;
}

void tiff_close(tiff_file *file)
{
    if (file->tiff != NULL) {
        TIFFClose(file->tiff);
    }
    fclose(file->stream);
}

bool tiff_next_directory(tiff_file *file, failure *why)
{
    return accept_directory(file, TIFFReadDirectory(file->tiff), why);
}

bool tiff_rewind(tiff_file *file, failure *why)
{
    return accept_directory(file, TIFFSetDirectory(file->tiff, 0), why);
}

bool tiff_check_extent(const tiff_file *file, uint64_t offset, uint64_t count, failure *why)
{
    return (offset <= file->size && count <= file->size - offset) ||
           fail(why, FAIL_INVALID, NULL, "the TIFF is cut short: its pixels go on past its %" PRIu64 " bytes",
                file->size);
}

bool tiff_fail(const tiff_file *file, failure *why)
{
    if (ferror(file->stream)) {
        return fail_errno(why, "cannot read the file");
    }
    if (file->read_past_end) {
        return fail(why, FAIL_INVALID, NULL, "the TIFF is cut short: it goes on past its %" PRIu64 " bytes",
                    file->size);
    }
    return fail(why, FAIL_INVALID, NULL, "the TIFF is damaged: %s",
                file->error.text[0] != '\0' ? file->error.text
                                            : "its directories are missing or form a loop");
}
