/* What follows from a resolved spec of `relax`. */
#pragma once

#include "protocol/kinds/relax/spec.h"

const relax_region *relax_region_at(const relax_spec *spec, size_t index);

bool relax_is_axisymmetric(const relax_spec *spec);
bool relax_wall_is_axis(const relax_spec *spec, int axis, int side);

/* As grid_boundary_values, with the walls that `through` holds. */
const grid_field *relax_wall_values(const relax_spec *spec, int axis, int side);

bool relax_has_robin_wall(const relax_spec *spec);

/* Whether any wall is a Dirichlet wall with no film. */
bool relax_has_fixed_wall(const relax_spec *spec);

/* Whether it has fixed regions, Robin walls or an axis of rotation. */
bool relax_has_shapes(const relax_spec *spec);

/* Whether the faces do not all conduct alike. */
bool relax_needs_faces(const relax_spec *spec);

/* Whether it keeps one alpha for each cell and not three for its faces, which lets a larger volume fit. */
bool relax_keeps_alpha_by_cell(const relax_spec *spec);

/* Whether the operator is the same in every cell away from the walls. */
bool relax_is_uniform(const relax_spec *spec);

/* Whether it gives either tolerance, and so asks for a small residual rather than for an accurate u. */
bool relax_has_tolerance(const relax_spec *spec);

/* Young's omega for SOR, where a Jacobi sweep leaves 1 - `gap` of the slowest error. */
double relax_optimal_omega(double gap);

/* Two refusals that a formula's values leave to the run. Both return false. */
bool relax_refuse_empty_region(const relax_spec *spec, size_t index, failure *why);
bool relax_refuse_for_sweeps(const relax_spec *spec, const char *key, const char *what, failure *why);
