/* The key `data`: an observed spectrum, whose axes must be matched to the model's demes. */
#pragma once

#include "protocol/formats/fs.h"
#include "protocol/genetics/diffusion_model.h"

typedef struct {
    const file_field *file;
    fs_header header;
    int file_axes[FS_MAX_AXES]; /* for each axis of the sample, its place in the file */
    bool is_folded;             /* once it is ready for the likelihood */
} data_layout;

/*
 * Reads the file's header, and completes the model's sample and `folded` from it. Each of the file's axes
 * then has one in the sample, of no more chromosomes.
 */
bool data_match(data_layout *layout, const file_field *data, const job_inputs *inputs, diffusion_model *model,
                flag_field *folded, failure *why);

/* As fs_read, with the blame on the key. It also refuses a file whose unmasked cells are all 0. */
double *data_read(const source_location *file, fs_header *header, failure *why);

/* For validation: reads the file through, once for a whole sweep. */
bool data_check(const data_layout *layout, const job_inputs *inputs, failure *why);
