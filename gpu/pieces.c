#include "gpu/pieces.h"

#include "protocol/portable.h"

#include <stdlib.h>

enum {
    PIECES_AT_A_TIME = 64
};

typedef struct {
    char *bytes;
    size_t length;
    bool is_whole;
} made_piece;

static void make_piece(made_piece *made, piece_maker *make, void *context, int64_t piece)
{
    FILE *const bytes = open_memstream(&made->bytes, &made->length);
    if (bytes != NULL) {
        make(context, piece, bytes);
        const bool has_failed = ferror(bytes);
        made->is_whole = fclose(bytes) == 0 && !has_failed && made->bytes != NULL;
    }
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
            are_whole &= made[k].is_whole;
            if (are_whole) {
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
