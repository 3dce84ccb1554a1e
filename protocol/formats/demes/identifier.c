#include "protocol/formats/demes/identifier.h"

#include <unictype.h>
#include <unistr.h>

bool demes_is_identifier(const char *utf8)
{
    ucs4_t character = 0;
    const uint8_t *next = u8_next(&character, (const uint8_t *)utf8);
    bool fits = next != NULL && (character == '_' || uc_is_property_xid_start(character));
    while (fits && (next = u8_next(&character, next)) != NULL) {
        fits = uc_is_property_xid_continue(character);
    }
    return fits;
}
