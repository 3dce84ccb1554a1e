#include "protocol/genetics/diffusion/plan.h"

#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A shorter step than this share of its age could be lost in rounding. */
static const double NEGLIGIBLE_SHARE = 1e-14;

/* Fitnesses are 1 : 1 + hs : 1 + s. */
typedef struct {
    double s;
    double h;
} deme_fitness;

typedef struct {
    const timeline *history;
    deme_fitness *fitness; /* by deme */
    int level;
    diffusion_program *program;
    int *intervals; /* by deme */
    force_scales scales;
    frequency_grid *made_grids;
    size_t made_grid_count;
    double max_masses[RESOLUTIONS];

    /* The masses as the stages so far leave them. */
    int array;
    int sampled_cells;
    followed_demes axes;
    frequency_grid grids[MAX_FOLLOWED];
    int sample_strides[MAX_DEMES_AT_ONCE];
} program_planner;

static instruction *add_instruction(diffusion_program *program)
{
    program->instructions =
        must_grow(program->instructions, (size_t)program->instruction_count, sizeof *program->instructions);
    instruction *const added = &program->instructions[program->instruction_count++];
    *added = (instruction){.stage = program->stage_count - 1};
    return added;
}

/* The pointer lasts until the next is added. */
static stage *add_stage(program_planner *planner, stage_type type)
{
    diffusion_program *const program = planner->program;
    program->stages = must_grow(program->stages, (size_t)program->stage_count, sizeof *program->stages);
    stage *const added = &program->stages[program->stage_count++];
    memset(added, 0, sizeof *added);
    added->type = type;
    added->array = planner->array;
    added->sampled_cells = planner->sampled_cells;
    added->axis_count = planner->axes.count;
    memcpy(added->axes, planner->grids, sizeof added->axes);
    for (int i = 0; i < RESOLUTIONS; i++) {
        planner->max_masses[i] = fmax(planner->max_masses[i], stage_masses(added, COARSEST + i));
    }
    if (type != STAGE_EVOLVE) {
        add_instruction(program);
    }
    if (type == STAGE_MIX || type == STAGE_SAMPLE) {
        planner->array ^= 1;
    }
    return added;
}

/* Demes with as many nodes share a grid. */
static frequency_grid grid_of(program_planner *planner, int deme)
{
    diffusion_program *const program = planner->program;
    const frequency_grid grid = {planner->intervals[deme], program->table_nodes};
    for (size_t i = 0; i < planner->made_grid_count; i++) {
        if (planner->made_grids[i].intervals == grid.intervals) {
            return planner->made_grids[i];
        }
    }
    planner->made_grids = must_grow(planner->made_grids, planner->made_grid_count, sizeof grid);
    planner->made_grids[planner->made_grid_count++] = grid;
    add_stage(planner, STAGE_GRID)->grid = grid;
    program->table_nodes += grid_nodes(grid, FINEST);
    return grid;
}

static void insert_slowest_axis(program_planner *planner, int deme, frequency_grid grid)
{
    for (int axis = planner->axes.count++; axis > 0; axis--) {
        planner->axes.demes[axis] = planner->axes.demes[axis - 1];
        planner->grids[axis] = planner->grids[axis - 1];
    }
    planner->axes.demes[0] = deme;
    planner->grids[0] = grid;
}

static void take_sample(program_planner *planner, int axis, int chromosomes, bool keeps_axis)
{
    add_stage(planner, STAGE_SAMPLE)->sample = (sample_stage){axis, chromosomes, keeps_axis};
    planner->sampled_cells *= chromosomes + 1;
    if (!keeps_axis) {
        planner->axes.count--;
        for (; axis < planner->axes.count; axis++) {
            planner->axes.demes[axis] = planner->axes.demes[axis + 1];
            planner->grids[axis] = planner->grids[axis + 1];
        }
    }
}

static void drop_other_axes(program_planner *planner, const followed_demes *kept)
{
    for (int axis = planner->axes.count - 1; axis >= 0; axis--) {
        if (followed_place(kept, planner->axes.demes[axis]) < 0) {
            take_sample(planner, axis, 0, false);
        }
    }
}

/* In the episode's order of demes. */
static void find_forces(program_planner *planner, const episode *interval, deme_forces *forces)
{
    for (int place = 0; place < interval->followed.count; place++) {
        const deme_in_interval *const deme = &interval->demes[place];
        forces[place] = (deme_forces){.size = deme->size};
        memcpy(forces[place].migration, deme->migration, sizeof deme->migration);
        const int index = interval->followed.demes[place];
        const deme_fitness fitness = planner->fitness[index];
        forces[place].selection = fitness.s * (deme->inbreeding + (1 - deme->inbreeding) * fitness.h);
        forces[place].dominance = fitness.s * (1 - deme->inbreeding) * (1 - 2 * fitness.h);
        force_scales_add(&planner->scales, &forces[place], interval->generations);
    }
}

static void plan_equilibrium(program_planner *planner, const episode *root)
{
    const int deme = root->followed.demes[0];
    insert_slowest_axis(planner, deme, grid_of(planner, deme));
    find_forces(planner, root, add_stage(planner, STAGE_EQUILIBRIUM)->forces);
}

/* The steps are found from the recent end, so that only the oldest is cut short. */
static void add_time_steps(diffusion_program *program, const time_stepper *stepper)
{
    const int first = program->instruction_count;
    double age = 0;
    while (age < stepper->generations && program->instruction_count <= MAX_INSTRUCTIONS) {
        const double wanted = fmax(stepper_step(stepper, age), age * NEGLIGIBLE_SHARE);
        instruction *const step = add_instruction(program);
        step->age = age;
        step->generations = fmin(wanted, stepper->generations - age);
        age += wanted;
    }
    for (int i = first, last = program->instruction_count - 1; i < last; i++, last--) {
        const instruction kept = program->instructions[i];
        program->instructions[i] = program->instructions[last];
        program->instructions[last] = kept;
    }
}

static void plan_interval(program_planner *planner, const episode *interval)
{
    deme_forces forces[MAX_DEMES_AT_ONCE];
    find_forces(planner, interval, forces);
    stage *const added = add_stage(planner, STAGE_EVOLVE);
    for (int axis = 0; axis < planner->axes.count; axis++) {
        const deme_forces *const deme =
            &forces[followed_place(&interval->followed, planner->axes.demes[axis])];
        added->forces[axis] = *deme;
        for (int from = 0; from < planner->axes.count; from++) {
            added->forces[axis].migration[from] =
                deme->migration[followed_place(&interval->followed, planner->axes.demes[from])];
        }
    }
    const time_stepper stepper = stepper_for(interval, forces, planner->history, planner->level);
    add_time_steps(planner->program, &stepper);
}

/* A pulse's own axis; for a birth, that of an ancestor which is needed no more; or else a new one. */
static int axis_to_replace(const program_planner *planner, const episode *mixing, const followed_demes *after)
{
    if (mixing->type == EPISODE_PULSE) {
        return followed_place(&planner->axes, mixing->deme);
    }
    for (int i = 0; i < mixing->source_count; i++) {
        if (followed_place(after, mixing->sources[i].deme) < 0) {
            return followed_place(&planner->axes, mixing->sources[i].deme);
        }
    }
    return NEW_AXIS;
}

static void plan_mixing(program_planner *planner, const episode *mixing, const followed_demes *after)
{
    mix_stage mix = {.axis = axis_to_replace(planner, mixing, after), .grid = grid_of(planner, mixing->deme)};
    double total = 0;
    for (int i = 0; i < mixing->source_count; i++) {
        total += mixing->sources[i].proportion;
    }
    if (mixing->type == EPISODE_PULSE && total < 1) {
        mix.shares[mix.axis] = 1 - total;
        total = 1;
    }
    for (int i = 0; i < mixing->source_count; i++) { /* a model's proportions may be rounded figures */
        mix.shares[followed_place(&planner->axes, mixing->sources[i].deme)] =
            mixing->sources[i].proportion / total;
    }
    add_stage(planner, STAGE_MIX)->mix = mix;
    if (mix.axis == NEW_AXIS) {
        insert_slowest_axis(planner, mixing->deme, mix.grid);
    } else {
        planner->axes.demes[mix.axis] = mixing->deme;
        planner->grids[mix.axis] = mix.grid;
    }
}

static void plan_episode(program_planner *planner, const episode *planned, const followed_demes *after)
{
    switch (planned->type) {
    case EPISODE_EQUILIBRIUM:
        plan_equilibrium(planner, planned);
        break;
    case EPISODE_INTERVAL:
        plan_interval(planner, planned);
        break;
    case EPISODE_BIRTH:
    case EPISODE_PULSE:
        plan_mixing(planner, planned, after);
        break;
    case EPISODE_SAMPLE:
        planner->sample_strides[planned->sample] = planner->sampled_cells;
        take_sample(planner, followed_place(&planner->axes, planned->deme),
                    (int)planner->history->sample->axes[planned->sample].chromosomes,
                    followed_place(after, planned->deme) >= 0);
        break;
    }
    drop_other_axes(planner, after);
}

static void plan_output(program_planner *planner)
{
    const sample_plan *const sample = planner->history->sample;
    output_stage *const output = &add_stage(planner, STAGE_OUTPUT)->output;
    output->axis_count = sample->axis_count;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        output->extents[axis] = (int)sample->axes[axis].chromosomes + 1;
        output->strides[axis] = planner->sample_strides[axis];
    }
}

static bool check_size(const program_planner *planner, failure *why)
{
    if (planner->max_masses[RESOLUTIONS - 1] > MAX_MASSES) {
        return fail(why, FAIL_TOO_LARGE, "sample",
                    "these samples need a grid of %.3g frequencies, and the most is %.3g; take smaller ones",
                    planner->max_masses[RESOLUTIONS - 1], (double)MAX_MASSES);
    }
    return planner->program->instruction_count <= MAX_INSTRUCTIONS ||
           fail(why, FAIL_TOO_LARGE, "demes", "the model needs more than %d time steps", MAX_INSTRUCTIONS);
}

static bool find_fitness(program_planner *planner, const diffusion_model *model, double selection,
                         failure *why)
{
    const diffusion_instance *const instance = planner->history->instance;
    planner->fitness = must_allocate((size_t)instance->graph.deme_count * sizeof *planner->fitness);
    for (int deme = 0; deme < instance->graph.deme_count; deme++) {
        deme_fitness *const fitness = &planner->fitness[deme];
        fitness->s = instance->effects.part_count > 0 ? selection : instance->demes[deme].selection;
        if (!diffusion_dominance(model, instance, deme, fitness->s, &fitness->h, why)) {
            return false;
        }
    }
    return true;
}

/* At any point. */
static bool may_have_selection(const diffusion_model *model)
{
    const formula_field *const given = model->keys->selection.items;
    for (size_t i = 0; i < model->keys->selection.count; i++) {
        if (!given[i].program.is_constant || formula_constant_value(&given[i].program) != 0) {
            return true;
        }
    }
    return model->keys->dfe.origin != ABSENT;
}

static bool plan_stages(program_planner *planner, failure *why)
{
    static const followed_demes NONE = {0};
    const timeline *const history = planner->history;
    for (int i = 0; i < history->episode_count; i++) {
        const episode *const planned = &history->episodes[i];
        plan_episode(planner, planned, i + 1 < history->episode_count ? &planned[1].followed : &NONE);
    }
    plan_output(planner);
    if (!check_size(planner, why)) {
        return false;
    }
    planner->program->spacing = spacing_for(&planner->scales, history);
    for (int i = 0; i < RESOLUTIONS; i++) {
        planner->program->max_masses[i] = (int)planner->max_masses[i];
    }
    return true;
}

bool diffusion_program_plan(const diffusion_model *model, const timeline *history, double selection,
                            int level, diffusion_program *program, failure *why)
{
    *program = (diffusion_program){0};
    program_planner planner = {.history = history, .level = level, .program = program, .sampled_cells = 1};
    planner.intervals = grid_intervals_by_deme(history, level, may_have_selection(model));
    const bool is_planned = find_fitness(&planner, model, selection, why) && plan_stages(&planner, why);
    free(planner.fitness);
    free(planner.intervals);
    free(planner.made_grids);
    return is_planned;
}

void diffusion_program_free(diffusion_program *program)
{
    free(program->stages);
    free(program->instructions);
    *program = (diffusion_program){0};
}

double stage_work(const stage *self, int resolution)
{
    static const double VISITS_TO_INTERPOLATE = 10;
    static const double VISITS_FOR_A_COUNT = 0.3;
    const double masses = stage_masses(self, resolution);
    switch (self->type) {
    case STAGE_GRID:
        return VISITS_TO_INTERPOLATE * grid_nodes(self->grid, resolution);
    case STAGE_MIX:
        return masses * (VISITS_TO_INTERPOLATE +
                         (self->mix.axis == NEW_AXIS ? grid_nodes(self->mix.grid, resolution) : 0));
    case STAGE_SAMPLE:
        return masses * (1 + VISITS_FOR_A_COUNT * self->sample.chromosomes);
    default:
        return masses * stage_passes(self, resolution);
    }
}
