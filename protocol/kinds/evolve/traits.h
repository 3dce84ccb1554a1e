/* What follows from a resolved spec of `evolve`, for both its estimates and its run. */
#pragma once

#include "protocol/formats/picture.h"
#include "protocol/kinds/evolve/spec.h"

/* The shortest side of a cell. */
double evolve_h(const evolve_spec *spec);

double evolve_cell_volume(const evolve_spec *spec);

/* How often a step works out the rates. */
int evolve_stages(const evolve_spec *spec);

/* How many arrays of the grid a field needs. */
int evolve_copies(const evolve_spec *spec, int field);

/* Whether any formula of the cells, or any that the steps run, names a variable. */
bool evolve_names(const evolve_spec *spec, int variable);
bool evolve_rules_name(const evolve_spec *spec, int variable);

/* Whether g varies along the wall, or with time. */
bool evolve_wall_varies(const evolve_field_wall *wall);

/* Records are at step 0, every multiple of this, and the last. */
int64_t evolve_record_interval(const evolve_spec *spec);
int64_t evolve_record_count(const evolve_spec *spec);

picture_size evolve_picture_size(const evolve_spec *spec);

/* A frame of the animation is kept at this size until the end: the picture's, or the grid's if that is less.
 */
picture_size evolve_kept_frame_size(const evolve_spec *spec);
