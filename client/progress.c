#include "client/progress.h"

#include "client/show.h"
#include "client/units.h"
#include "protocol/base/clock.h"

#include <string.h>
#include <unistd.h>

/* A line that wrapped could not be drawn over. */
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"

enum {
    BAR_WIDTH = 30
};

static const double REPEAT_SECONDS = 30; /* between messages about one reason for waiting */

void progress_erase(progress_display *self)
{
    if (self->bar_is_shown) {
        fputs("\r\033[K", stderr);
    }
    self->bar_is_shown = false;
}

static void draw_interim(json_t *interim)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (interim, name, value) {
        fputs(", ", stderr);
        print_plain(stderr, name);
        fprintf(stderr, " %.9g", json_number_value(value));
    }
}

static void draw_bar(progress_display *self, const json_t *job)
{
    const double progress = json_number_at(job, "progress");
    const bool running = strcmp(text_at(job, "state"), "running") == 0;
    if (!running || self->first_seen == 0 || progress < self->first_progress) {
        self->first_seen = clock_seconds();
        self->first_progress = progress;
    }
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) {
        cells[i] = i + 1 <= progress * BAR_WIDTH ? '#' : '.';
    }
    fprintf(stderr, "\r" NO_WRAP "job %lld [%s] ", json_integer_at(job, "id"), cells);
    if (running) {
        fprintf(stderr, "%.1f%%", 100 * progress);
    } else {
        fputs(text_at(job, "state"), stderr);
    }
    if (json_is_object(json_object_get(job, "children"))) {
        fputs(", ", stderr);
        show_counts(stderr, json_object_get(job, "children"));
    }
    const double elapsed = clock_seconds() - self->first_seen;
    if (elapsed > 1 && progress > self->first_progress) {
        fprintf(stderr, ", %s left",
                format_duration(elapsed * (1 - progress) / (progress - self->first_progress)).text);
    }
    draw_interim(json_object_get(job, "interim"));
    fputs("\033[K" WRAP, stderr);
    self->bar_is_shown = true;
}

/* Says why the job is queued, unless it only waits for its turn or for its end to be stored. */
static void explain_wait(progress_display *self, const json_t *job)
{
    json_t *const waiting = json_object_get(job, "waiting");
    const char *const code = text_at(waiting, "code");
    if (*code == '\0' || strcmp(code, "turn") == 0 || strcmp(code, "ending") == 0) {
        return;
    }
    /* A detail may hold a figure that changes at every poll, such as the free memory. */
    const bool is_same_code = strcmp(code, text_at(self->waiting, "code")) == 0;
    if (is_same_code &&
        (json_equal(waiting, self->waiting) || clock_seconds() - self->explained_at < REPEAT_SECONDS)) {
        return;
    }
    progress_erase(self);
    print_message("job %lld is queued: %s", json_integer_at(job, "id"), text_at(waiting, "detail"));
    json_decref(self->waiting);
    self->waiting = json_incref(waiting);
    self->explained_at = clock_seconds();
}

void progress_update(progress_display *self, const json_t *job)
{
    explain_wait(self, job);
    if (isatty(STDERR_FILENO)) {
        draw_bar(self, job);
    }
}

void progress_finish(progress_display *self)
{
    progress_erase(self);
    json_decref(self->waiting);
}
