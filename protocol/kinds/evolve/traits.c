#include "protocol/kinds/evolve/traits.h"

double evolve_h(const evolve_spec *spec)
{
    double shortest = INFINITY;
    for (int axis = 0; axis < spec->grid.box.dimensions; axis++) {
        shortest = fmin(shortest, box_spacing(&spec->grid.box, axis));
    }
    return shortest;
}

double evolve_cell_volume(const evolve_spec *spec)
{
    double volume = 1;
    for (int axis = 0; axis < spec->grid.box.dimensions; axis++) {
        volume *= box_spacing(&spec->grid.box, axis);
    }
    return volume;
}

int evolve_stages(const evolve_spec *spec)
{
    static const int STAGES[] = {[EVOLVE_EULER] = 1, [EVOLVE_HEUN] = 2, [EVOLVE_RK4] = 4};
    return STAGES[spec->method.value];
}

int evolve_copies(const evolve_spec *spec, int field)
{
    static const int COPIES[] = {[EVOLVE_EULER] = 2, [EVOLVE_HEUN] = 3, [EVOLVE_RK4] = 4};
    const evolve_role role = evolve_field_at(spec, field)->role;
    return role == ROLE_RATE || role == ROLE_NEXT ? COPIES[spec->method.value] : 1;
}

bool evolve_rules_name(const evolve_spec *spec, int variable)
{
    bool is_named = false;
    for (int index = 0; index < spec->field_count; index++) {
        const formula_field *const rule = evolve_field_at(spec, index)->rule;
        is_named |= rule != NULL && formula_uses(&rule->program, variable);
    }
    return is_named;
}

bool evolve_names(const evolve_spec *spec, int variable)
{
    bool is_named = evolve_rules_name(spec, variable);
    for (int index = 0; index < spec->field_count; index++) {
        is_named |= formula_uses(&evolve_field_at(spec, index)->initial.formula.program, variable);
    }
    for (size_t index = 0; index < spec->measure.count; index++) {
        is_named |= formula_uses(&evolve_measure_at(spec, index)->program, variable);
    }
    return is_named;
}

bool evolve_wall_varies(const evolve_field_wall *wall)
{
    return wall->values != NULL && wall->values->form != FIELD_ABSENT && !grid_field_is_uniform(wall->values);
}

int64_t evolve_record_interval(const evolve_spec *spec)
{
    return spec->every.origin != ABSENT ? spec->every.value : greater(spec->step_count, 1);
}

int64_t evolve_record_count(const evolve_spec *spec)
{
    return 1 + divide_up(spec->step_count, evolve_record_interval(spec));
}

picture_size evolve_picture_size(const evolve_spec *spec)
{
    const int *const cells = spec->grid.box.shape.cells;
    return picture_size_of(cells[0], cells[1], spec->grid.image_size.value);
}

picture_size evolve_kept_frame_size(const evolve_spec *spec)
{
    const int *const cells = spec->grid.box.shape.cells;
    const picture_size picture = evolve_picture_size(spec);
    return (picture_size){lesser(picture.width, cells[0]), lesser(picture.height, cells[1])};
}
