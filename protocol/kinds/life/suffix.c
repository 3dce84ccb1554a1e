#include "protocol/kinds/life/suffix.h"

#include "protocol/base/text.h"

#include <stdlib.h>
#include <string.h>

/* Reads a side, and returns what follows it. With no digits the side is -1. */
static const char *read_side(const char *text, int64_t *side)
{
    const size_t digits = strspn(text, "0123456789");
    *side = digits > 0 ? strtoll(text, NULL, 10) : -1;
    return text + digits;
}

bool life_suffix_read(const char *text, life_suffix *suffix, failure *why)
{
    const char *const colon = strchr(text, ':');
    *suffix = (life_suffix){.present = colon != NULL};
    if (colon == NULL) {
        return true;
    }
    const phrase part = phrase_folded(colon + 1, strlen(colon + 1));
    const char topology = part.text[0];
    const char *rest = read_side(part.text + 1, &suffix->width);
    suffix->height = suffix->width;
    if (*rest == ',') {
        rest = read_side(rest + 1, &suffix->height);
    }
    suffix->torus = topology == 't';

    const bool shifted = strpbrk(rest, "+-*") != NULL && suffix->width >= 0 && suffix->height >= 0;
    if (topology == 'k' || topology == 'c' || topology == 's' || shifted) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the grid \"%.40s\" is not offered, only a plain torus (:T40,30) or plane (:P40,30)",
                    colon);
    }
    if ((topology != 't' && topology != 'p') || *rest != '\0' || suffix->width < 0 || suffix->height < 0) {
        return fail(why, FAIL_INVALID, NULL,
                    "\"%.40s\" is not a grid; write :T40,30 for a torus or :P40,30 for a plane", colon);
    }
    if (suffix->width == 0 || suffix->height == 0) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "the grid \"%.40s\" is unbounded; give both sides", colon);
    }
    if (suffix->width > LIFE_MAX_SIDE || suffix->height > LIFE_MAX_SIDE) {
        return fail(why, FAIL_TOO_LARGE, NULL, "a side of the grid \"%.60s\" passes %d", colon,
                    LIFE_MAX_SIDE);
    }
    return true;
}
