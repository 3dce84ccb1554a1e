#include "gpu/device/library.h"

#include <dlfcn.h>

bool library_load(const char *file, const library_function *functions, size_t count, failure *why)
{
    void *const library = dlopen(file, RTLD_LAZY);
    for (size_t i = 0; i < count; i++) {
        *functions[i].function = library != NULL ? dlsym(library, functions[i].name) : NULL;
        if (*functions[i].function == NULL) {
            fail(why, FAIL_UNAVAILABLE, NULL, "%s", dlerror());
            return false;
        }
    }
    return true;
}
