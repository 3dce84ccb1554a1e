#include "protocol/job/dotted_key.h"

#include <string.h>

json_t *spec_get_dotted(const json_t *document, const char *dotted_key)
{
    const char *key = dotted_key;
    for (size_t length = strcspn(key, "."); key[length] != '\0'; length = strcspn(key, ".")) {
        document = json_object_getn(document, key, length);
        key += length + 1;
    }
    return json_object_get(document, key);
}

void spec_set_dotted(json_t *document, const char *dotted_key, json_t *value)
{
    const char *key = dotted_key;
    for (size_t length = strcspn(key, "."); key[length] != '\0'; length = strcspn(key, ".")) {
        json_t *const shared = json_object_getn(document, key, length);
        json_t *const own = json_is_object(shared) ? json_copy(shared) : json_object();
        json_object_setn_new(document, key, length, own);
        document = own;
        key += length + 1;
    }
    json_object_set_new(document, key, value);
}
