#include "gpu/pieces.h"

#include "protocol/portable.h"

#include <stdlib.h>

enum {
    PIECES_AT_A_TIME = 64
};

typedef struct {
    char *bytes;
    size_t length;
    size_t room;
    bool has_failed;
} made_piece;

/* In place of open_memstream, which drops what it finds no room for and does not say so. */
static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    made_piece *const made = cookie;
    if (!made->has_failed && made->length + count > made->room) {
        made->room = 2 * (made->length + count);
        char *const grown = realloc(made->bytes, made->room);
        made->has_failed = grown == NULL;
        made->bytes = grown != NULL ? grown : made->bytes;
    }
    if (!made->has_failed) {
        memcpy(made->bytes + made->length, bytes, count);
        made->length += count;
    }
    return (ssize_t)count;
}

static void make_piece(made_piece *made, piece_maker *make, void *context, int64_t piece)
{
    FILE *const bytes = fopencookie(made, "w", (cookie_io_functions_t){.write = append});
    if (bytes == NULL) {
        made->has_failed = true;
        return;
    }
    make(context, piece, bytes);
    fclose(bytes);
}

bool run_in_pieces(job_run *run, int64_t count, piece_maker *make, piece_taker *take, void *context)
{
    for (int64_t first = 0; first < count; first += PIECES_AT_A_TIME) {
        if (!run_keep_going(run)) {
            return false;
        }
        made_piece made[PIECES_AT_A_TIME] = {0};
        const int64_t pieces = lesser(PIECES_AT_A_TIME, count - first);
#pragma omp parallel for schedule(dynamic) num_threads(run->stream->host_threads) if (pieces > 1)
        for (int64_t k = 0; k < pieces; k++) {
            make_piece(&made[k], make, context, first + k);
        }
        bool are_whole = true;
        for (int64_t k = 0; k < pieces; k++) {
            are_whole &= !made[k].has_failed;
            if (are_whole && made[k].length > 0) {
                take(context, first + k, made[k].bytes, made[k].length);
            }
            free(made[k].bytes);
        }
        if (!are_whole) {
            return fail(&run->why, FAIL_OUT_OF_MEMORY, NULL, "the host has run out of memory");
        }
    }
    return true;
}
