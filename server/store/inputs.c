#include "server/store/inputs.h"

#include "server/store/statements.h"

json_t *input_arguments(const json_t *input)
{
    return json_pack("[O, O?, O?, O?]", json_object_get(input, "key"), json_object_get(input, "upload"),
                     json_object_get(input, "producer"), json_object_get(input, "file"));
}

/* `named` has the columns of `inputs`. */
#define LOOK_UP(named)                                                    \
    "SELECT named.*, coalesce(uploads.user, jobs.user) AS user, sha256, " \
    "kind, state, attempts, children, files "                             \
    "FROM (" named ") AS named LEFT JOIN uploads ON uploads.id = upload " \
    "LEFT JOIN jobs ON jobs.id = producer AND " IS_VISIBLE

void inputs_find(store *self, json_t *references, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    for (size_t i = 0; i < json_array_size(references); i++) {
        store_add(batch, LOOK_UP("SELECT ? AS key, ? AS upload, ? AS producer, ? AS file"),
                  input_arguments(json_array_get(references, i)));
    }
    store_send(batch, listener);
}

void inputs_find_of_jobs(store *self, const int64_t *ids, int count, store_listener listener)
{
    store_batch *const batch = store_begin(self, STORE_READ);
    for (int i = 0; i < count; i++) {
        store_add(batch, LOOK_UP("SELECT * FROM inputs WHERE job = ?"), one_argument(ids[i]));
    }
    store_send(batch, listener);
}
