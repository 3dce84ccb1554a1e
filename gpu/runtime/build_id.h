#pragma once

typedef struct {
    char hex[65];
} build_id;

/* The linker's hash of this program, which strip and patchelf leave as it is. */
build_id build_id_of_program(void);
