#include "gpu/kinds/evolve/nvrtc/fused_text.h"

#include "gpu/kinds/evolve/nvrtc/program_text.h"

typedef struct {
    FILE *out;
    const evolve_model *model;
    const fused_pipeline *pipeline;
    const fusion_shape *shape;
    const int *first_numbers;
    const fused_stage *stage; /* that is being written */
    bool is_extended[MAX_WINDOWS];
} fused_writer;

/* ---- What both kernels have. In their text, `done` counts the steps that a loop has taken ---- */

static void write_constants(const fused_writer *self)
{
    const fusion_shape *const shape = self->shape;
    const fused_pipeline *const pipeline = self->pipeline;
    const grid_box *const box = &self->model->box;
    int periodic_axes = 0;
    for (int axis = 0; axis < box->dimensions; axis++) {
        periodic_axes |= (box->walls[axis][0] == WALL_PERIODIC) << axis;
    }
    const int halo_planes = pipeline->halo[pipeline->stream_axis];
    const int furthest_plane = halo_planes + pipeline->max_lag + shape->unrolled + 2;
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"DIMENSIONS", box->dimensions},
        {"PERIODIC_AXES", periodic_axes},
        {"STREAM_AXIS", pipeline->stream_axis},
        {"WIDTH", shape->width},
        {"LAST_WIDTH", (box->shape.cells[0] - 1) % shape->width + 1},
        {"HEIGHT", shape->height},
        {"LAST_HEIGHT", (box->shape.cells[1] - 1) % shape->height + 1},
        {"TILE_LANES", shape->tile_lanes},
        {"TILE_ROWS", shape->tile_rows},
        {"HALO_PLANES", halo_planes},
        {"MAX_LAG", pipeline->max_lag},
        {"UNROLLED", shape->unrolled},
        {"ROWS_ARE_ALIGNED", box->shape.pitch % shape->width == 0},
        {"PLANES_WRAP_ONCE", box->shape.cells[pipeline->stream_axis] > furthest_plane},
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        fprintf(self->out, "constexpr int %s = %d;\n", constants[i].name, constants[i].value);
    }
}

static void write_windows(const fused_writer *self)
{
    const fused_pipeline *const pipeline = self->pipeline;
    for (int w = 0; w < pipeline->window_count; w++) {
        const fused_window *const held = &pipeline->windows[w];
        const wall_masks walls = wall_masks_of(self->model, field_of(held->array));

        /* PIXEL_FIELD has no walls, so any valid index will do for it. */
        const int field = field_of(held->array) % EVOLVE_MAX_FIELDS;
        fprintf(self->out, "    window<field_walls<%d, %u, %u, %u>, %d, %d, %d, %d, %d, %d> w%d;\n", field,
                walls.dirichlet, walls.tables, walls.timed, held->depth, held->reach[0],
                reach_across_rows(pipeline, held), held->reach[pipeline->stream_axis], held->extended_at,
                held->has_corners, w);
        if (held->producer == FROM_MEMORY && !self->shape->is_looped) {
            fprintf(self->out, "    cells fetched%d;\n", w);
        }
    }
}

static void write_access(FILE *out, const evolve_instruction *access, int position, const void *context)
{
    const fused_writer *const self = context;
    const fused_pipeline *const pipeline = self->pipeline;
    if (access->operation == OP_LOAD) {
        const int w = self->stage->reads[access->index];
        const int age = self->stage->lag - pipeline->windows[w].lag - access->offset[pipeline->stream_axis];
        fprintf(out, "w%d.at(%d, r%+d, k%+d)", w, age, pipeline->stream_axis == 2 ? access->offset[1] : 0,
                access->offset[0]);
    } else if (access->operation == OP_STORE) {
        fprintf(out, "w%d.at(0, r, k) = v%d", self->stage->writes[access->index], access->operands[0]);
    } else if (access->operation == OP_RANDOM) {
        fprintf(out, "drawn%d.of[k]", position);
    } else {
        fprintf(out, "checked%d.of[k] = v%d", position, access->operands[0]);
    }
}

/* What serves a row of a thread's cells at once comes before the loop over them, or after it. */
static void write_before_cells(const fused_writer *self, const evolve_program *program)
{
    fprintf(self->out,
            "            const int plane = front - %d;\n"
            "            const uint64_t step = common.task.step + done + %d;\n"
            "            const double time = time_at(step, %a, common.task.dt);\n",
            self->stage->lag, self->stage->step, program->time_in_step);
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const instruction = &program->instructions[i];
        if (instruction->operation == OP_RANDOM) {
            fprintf(self->out, "            const cells drawn%d = here.random(%d, step, plane, r);\n", i,
                    instruction->index);
        } else if (instruction->operation == OP_CHECK) {
            fprintf(self->out, "            cells checked%d;\n", i);
        }
    }
}

/* A looped kernel makes its lasting checks as it stores. */
static void write_after_cells(const fused_writer *self, const evolve_program *program)
{
    const bool is_last_step = !self->shape->is_looped && self->stage->step == self->pipeline->steps - 1;
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const check = &program->instructions[i];
        if (check->operation == OP_CHECK && (is_last_step || !check->is_lasting)) {
            fprintf(self->out, "            here.check(done + %d, %d, plane, r, checked%d);\n",
                    self->stage->step, check->index, i);
        }
    }
}

#define FOR_EACH_ROW "        UNROLL for (int r = 0; r < HEIGHT; r++) "

static void write_stage(fused_writer *self, int index)
{
    self->stage = &self->pipeline->stages[index];
    const evolve_program *const program = self->stage->summary->program;
    fputs(FOR_EACH_ROW "{\n", self->out);
    write_before_cells(self, program);
    fputs("            UNROLL for (int k = 0; k < WIDTH; k++) {\n"
          "                const grid_cell cell = here.cell_at(plane, r, k);\n",
          self->out);
    const program_style style = {.indent = 16,
                                 .first_number = self->first_numbers[program->id],
                                 .write_access = write_access,
                                 .context = self};
    write_instructions(self->out, program, &style);
    fputs("            }\n", self->out);
    write_after_cells(self, program);
    fputs("        }\n", self->out);
}

/* ---- The streamed kernel ---- */

/* A plane is loaded an iteration before it is used. */
static void write_fetch(const fused_writer *self)
{
    fputs("\n    __forceinline__ void fetch(const tile &here, int front)\n    {\n", self->out);
    for (int w = 0; w < self->pipeline->window_count; w++) {
        const fused_window *const held = &self->pipeline->windows[w];
        if (held->producer == FROM_MEMORY) {
            fprintf(self->out, "        fetched%d = here.load(%d, front - %d, 0);\n", w, held->array,
                    held->lag);
        }
    }
    fputs("    }\n", self->out);
}

/* Its place in shared memory. */
static int buffer_of(const fused_writer *self, int w)
{
    int buffer = 0;
    for (int earlier = 0; earlier < w; earlier++) {
        buffer += published_rows(self->pipeline, self->shape, &self->pipeline->windows[earlier]);
    }
    return buffer;
}

/* When the plane that a window extends is there: after a stage, or as the iteration begins. */
static int ready_after(const fused_window *held)
{
    return held->extended_at == 0 ? held->producer : FROM_MEMORY;
}

static void write_publishing(const fused_writer *self, int producer)
{
    const fused_pipeline *const pipeline = self->pipeline;
    bool has_published = false;
    for (int w = 0; w < pipeline->window_count; w++) {
        if (reach_across_rows(pipeline, &pipeline->windows[w]) > 0 &&
            ready_after(&pipeline->windows[w]) == producer) {
            fprintf(self->out, "        w%d.publish(shared_rows(%d));\n", w, buffer_of(self, w));
            has_published = true;
        }
    }
    if (has_published) {
        fputs("        __syncthreads();\n", self->out);
    }
}

static void write_extension(fused_writer *self, int w)
{
    const fused_window *const held = &self->pipeline->windows[w];
    if (!self->is_extended[w] && reaches_within_plane(held->reach, self->pipeline->stream_axis)) {
        fprintf(self->out, "        w%d.extend(here, front - %d, %d, shared_rows(%d));\n", w, held->lag,
                held->time, buffer_of(self, w));
        self->is_extended[w] = true;
    }
}

/* What follows when a stage, or memory, has given its windows their new planes. */
static void write_arrival(fused_writer *self, int producer)
{
    const fused_pipeline *const pipeline = self->pipeline;
    write_publishing(self, producer);
    for (int w = 0; w < pipeline->window_count; w++) {
        const fused_window *const held = &pipeline->windows[w];
        if (held->producer != producer) {
            continue;
        }
        if (held->is_result) {
            fprintf(self->out, "        here.store(%d, front - %d, 0, w%d.own_cells(0, 0));\n", held->array,
                    held->lag, w);
        }
        if (held->has_corners) {
            write_extension(self, w);
        }
        if (held->reach[pipeline->stream_axis] > 0) {
            fprintf(self->out,
                    "        if constexpr (IS_NEAR_WALL) w%d.reflect_along_stream(here, front - %d, %d);\n",
                    w, held->lag, held->time);
        }
    }
}

static void write_streamed_stage(fused_writer *self, int index)
{
    const fused_stage *const stage = &self->pipeline->stages[index];
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        if (reaches_within_plane(stage->summary->arrays[array].reach, self->pipeline->stream_axis)) {
            write_extension(self, stage->reads[array]);
        }
    }
    write_stage(self, index);
    write_arrival(self, index);
}

static void write_streamed(fused_writer *self)
{
    const fused_pipeline *const pipeline = self->pipeline;
    write_fetch(self);
    fputs("\n    template <bool IS_NEAR_WALL> __forceinline__ void advance(tile &here, int front)\n    {\n"
          "        const program_arguments &common = here.given.common;\n"
          "        const int done = 0;\n",
          self->out);
    for (int w = 0; w < pipeline->window_count; w++) {
        fprintf(self->out, "        w%d.shift();\n", w);
        if (pipeline->windows[w].producer == FROM_MEMORY) {
            fprintf(self->out, "        w%d.put(0, 0, fetched%d);\n", w, w);
        }
    }
    fputs("        fetch(here, front + 1);\n", self->out);

    /* No row is published until all have read what the last iteration published. */
    if (self->shape->shared_bytes > 0) {
        fputs("        __syncthreads();\n", self->out);
    }
    write_arrival(self, FROM_MEMORY);
    for (int stage = 0; stage < pipeline->stage_count; stage++) {
        write_streamed_stage(self, stage);
    }
    fputs("    }\n", self->out);
}

/* ---- The looped kernel ---- */

/*
 * Extends the windows that a stage is the first to need so. Exchanges use the two halves of shared memory in
 * turn: whoever writes to one again has passed the barrier of the other, so all have read it.
 */
static void write_exchange(const fused_writer *self, int stage)
{
    const fused_pipeline *const pipeline = self->pipeline;
    int first_rows[MAX_WINDOWS];
    int rows = 0;
    for (int w = 0; w < pipeline->window_count; w++) {
        const fused_window *const held = &pipeline->windows[w];
        first_rows[w] = rows;
        if (extended_before(held) == stage && reach_across_rows(pipeline, held) > 0) {
            fprintf(self->out, "        w%d.publish(shared_rows(half + %d));\n", w, rows);
            rows += published_rows(pipeline, self->shape, held);
        }
    }
    fputs(rows > 0 ? "        __syncthreads();\n" : "", self->out);
    for (int w = 0; w < pipeline->window_count; w++) {
        const fused_window *const held = &pipeline->windows[w];
        if (extended_before(held) == stage && reaches_within_plane(held->reach, pipeline->stream_axis)) {
            fprintf(self->out, "        w%d.extend(here, 0, %d * done + %d, shared_rows(half + %d));\n", w,
                    times_a_step(self->model), held->time, first_rows[w]);
        }
    }
    if (rows > 0) {
        fprintf(self->out, "        half ^= %d;\n", self->shape->shared_rows / 2);
    }
}

static int result_of(const fused_writer *self, int field)
{
    return self->pipeline->stages[self->pipeline->stage_count - 1].writes[array_of(field, COPY_NEXT)];
}

static void write_load(const fused_writer *self)
{
    fputs("    int half = 0;\n\n    __forceinline__ void load(const tile &here)\n    {\n"
          "        const int done = 0;\n",
          self->out);
    for (int w = 0; w < self->pipeline->window_count; w++) {
        const fused_window *const held = &self->pipeline->windows[w];
        if (held->producer == FROM_MEMORY) {
            fprintf(self->out, FOR_EACH_ROW "w%d.put(0, r, here.load(%d, 0, r));\n", w, held->array);
        }
    }
    write_exchange(self, FROM_MEMORY);
    fputs("    }\n", self->out);
}

static void write_store(const fused_writer *self)
{
    const fused_pipeline *const pipeline = self->pipeline;
    fputs("\n    __forceinline__ void store(tile &here)\n    {\n", self->out);
    for (int w = 0; w < pipeline->window_count; w++) {
        if (pipeline->windows[w].is_result) {
            fprintf(self->out, FOR_EACH_ROW "here.store(%d, 0, r, w%d.own_cells(0, r));\n",
                    pipeline->windows[w].array, w);
        }
    }
    const evolve_program *const last = pipeline->stages[pipeline->stage_count - 1].summary->program;
    for (const evolve_instruction *check = last->instructions; check < last->instructions + last->count;
         check++) {
        if (check->operation == OP_CHECK && check->is_lasting) {
            fprintf(self->out,
                    FOR_EACH_ROW "here.check(here.given.steps - 1, %d, 0, r, w%d.own_cells(0, r));\n",
                    check->index, result_of(self, check->index));
        }
    }
    fputs("    }\n", self->out);
}

static void write_looped(fused_writer *self)
{
    const fused_pipeline *const pipeline = self->pipeline;
    write_load(self);
    fputs("\n    __forceinline__ void advance(tile &here, int done)\n    {\n"
          "        const program_arguments &common = here.given.common;\n"
          "        const int front = 0;\n",
          self->out);
    for (int stage = 0; stage < pipeline->stage_count; stage++) {
        write_exchange(self, stage);
        write_stage(self, stage);
    }
    for (int w = 0; w < pipeline->window_count; w++) {
        const int field = field_of(pipeline->windows[w].array);
        if (pipeline->windows[w].producer == FROM_MEMORY && field != PIXEL_FIELD &&
            self->model->fields[field].is_advanced) {
            fprintf(self->out, FOR_EACH_ROW "w%d.put(0, r, w%d.own_cells(0, r));\n", w,
                    result_of(self, field));
        }
    }
    fputs("    }\n", self->out);
    write_store(self);
}

void write_fused_kernel(FILE *out, const evolve_model *model, const kernel_choice *choice,
                        const int *first_numbers)
{
    const fusion_shape *const shape = &choice->shape;
    fused_writer self = {out, model, &choice->pipeline, shape, .first_numbers = first_numbers};
    fputc('\n', out);
    write_constants(&self);
    fprintf(out, "#include \"gpu/kinds/evolve/nvrtc/%s.cuh\"\n\nstruct job_pipeline {\n",
            shape->is_looped ? "looped" : "streamed");
    write_windows(&self);
    (shape->is_looped ? write_looped : write_streamed)(&self);
    fprintf(out,
            "};\n\n"
            "extern \"C\" __global__ void __launch_bounds__(TILE_THREADS, %d)\n"
            "fused(const __grid_constant__ fused_arguments given)\n"
            "{\n"
            "    run_pass<job_pipeline>(given);\n"
            "}\n",
            shape->resident_blocks);
}
