#include "protocol/job/resource.h"

#include "protocol/base/json_text.h"

json_t *resource_request_to_json(resource_request request)
{
    return json_pack("{s:i, s:I}", "resource", (int)request.type, "bytes", (json_int_t)request.bytes);
}

resource_request resource_request_from_json(const json_t *object)
{
    return (resource_request){(resource)json_integer_at(object, "resource"),
                              json_integer_at(object, "bytes")};
}

json_t *resource_grant_to_json(const resource_grant *grant)
{
    return json_pack("{s:I, s:s*}", "bytes", (json_int_t)grant->bytes, "refusal",
                     grant->refusal.code != FAIL_NONE ? grant->refusal.detail : NULL);
}

resource_grant resource_grant_from_json(const json_t *object, resource type)
{
    resource_grant grant = {.bytes = json_integer_at(object, "bytes")};
    const char *const refusal = json_string_at(object, "refusal");
    if (refusal != NULL) {
        fail(&grant.refusal, type == RESOURCE_DISK ? FAIL_STORAGE : FAIL_OUT_OF_MEMORY, NULL, "%s", refusal);
    }
    return grant;
}
