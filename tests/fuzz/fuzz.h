/* The fuzz targets, and what they share. docs/fuzzing.md says how to add one. */
#pragma once

#include "protocol/formats/source.h"

/* Takes any bytes, and aborts if a parser breaks a promise over them. */
typedef void fuzz_function(const char *bytes, size_t length);

fuzz_function fuzz_communities;
fuzz_function fuzz_demes;
fuzz_function fuzz_formula;
fuzz_function fuzz_fs;
fuzz_function fuzz_image;
fuzz_function fuzz_life;
fuzz_function fuzz_message;
fuzz_function fuzz_newick;
fuzz_function fuzz_npy;
fuzz_function fuzz_range;
fuzz_function fuzz_spec;
fuzz_function fuzz_species;
fuzz_function fuzz_taxonomy;

typedef struct {
    const char *name; /* also of its folder in the corpus; NULL ends the list */
    fuzz_function *run;
} fuzz_target;

extern const fuzz_target FUZZ_TARGETS[];

/* Unlike assert, it stays in a release build. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))

_Noreturn void fuzz_abort(const char *file, int line, const char *condition);

/* A refusal must blame the input, in words that can go into JSON. */
void require_refusal(const failure *why);

/* The bytes with a '\0' after them. The caller frees it. */
char *fuzz_text(const char *bytes, size_t length);
