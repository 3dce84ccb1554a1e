/* Keys that reach into the objects of a spec, such as "dfe.shape". */
#pragma once

#include <jansson.h>

/* Borrowed, or NULL. */
json_t *spec_get_dotted(const json_t *document, const char *dotted_key);

/* Takes the reference to `value`. Objects on the way are copied. */
void spec_set_dotted(json_t *document, const char *dotted_key, json_t *value);
