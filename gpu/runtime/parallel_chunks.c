#include "gpu/runtime/parallel_chunks.h"

#include "protocol/base/portable.h"

#include <string.h>

enum {
    PIECES_AT_A_TIME = 64
};

typedef struct {
    job_run *run;
    char *bytes;
    size_t length;
    size_t room;
    failure why;
} made_piece;

/* In place of open_memstream, which drops what it finds no room for and does not say so. */
static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    made_piece *const made = cookie;
    if (made->why.code == FAIL_NONE && made->length + count > made->room) {
        made->room = 2 * (made->length + count);
        char *const grown = run_resize(made->run, made->bytes, made->room, &made->why);
        made->bytes = grown != NULL ? grown : made->bytes;
    }
    if (made->why.code == FAIL_NONE) {
        memcpy(made->bytes + made->length, bytes, count);
        made->length += count;
    }
    return (ssize_t)count;
}

static void make_piece(made_piece *made, chunk_producer *make, void *context, int64_t piece)
{
    FILE *const bytes = fopencookie(made, "w", (cookie_io_functions_t){.write = append});
    if (bytes == NULL) {
        fail(&made->why, FAIL_OUT_OF_MEMORY, NULL, "the host has run out of memory");
        return;
    }
    make(context, piece, bytes);
    fclose(bytes);
}

bool run_parallel_chunks(job_run *run, int64_t count, chunk_producer *make, chunk_consumer *take,
                         void *context)
{
    for (int64_t first = 0; first < count; first += PIECES_AT_A_TIME) {
        if (!run_keep_going(run)) {
            return false;
        }
        made_piece made[PIECES_AT_A_TIME] = {0};
        const int64_t pieces = lesser(PIECES_AT_A_TIME, count - first);
#pragma omp parallel for schedule(dynamic) num_threads(run->stream->host_threads) if (pieces > 1)
        for (int64_t k = 0; k < pieces; k++) {
            made[k].run = run;
            make_piece(&made[k], make, context, first + k);
        }
        bool are_whole = true;
        for (int64_t k = 0; k < pieces; k++) {
            if (made[k].why.code != FAIL_NONE) {
                run->why = made[k].why;
                are_whole = false;
            }
            if (are_whole && made[k].length > 0) {
                take(context, first + k, made[k].bytes, made[k].length);
            }
            run_free(run, made[k].bytes);
        }
        if (!are_whole) {
            return false;
        }
    }
    return true;
}
