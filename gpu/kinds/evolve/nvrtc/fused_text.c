#include "gpu/kinds/evolve/nvrtc/fused_text.h"

#include "gpu/kinds/evolve/nvrtc/program_text.h"

typedef struct {
    FILE *out;
    const evolve_model *model;
    const fused_pipeline *pipeline;
    const int *first_numbers;
    const fused_stage *stage; /* that is being written */
    bool is_extended[MAX_WINDOWS];
} fused_writer;

static void write_constants(FILE *out, const evolve_plan *plan)
{
    const fusion_plan *const fusion = &plan->fusion;
    const fused_pipeline *const pipeline = &fusion->pipeline;
    const grid_box *const box = &plan->model->box;
    int periodic_axes = 0;
    for (int axis = 0; axis < box->dimensions; axis++) {
        periodic_axes |= (box->walls[axis][0] == WALL_PERIODIC) << axis;
    }
    const int halo_planes = pipeline->halo[pipeline->stream_axis];
    const int furthest_plane = halo_planes + pipeline->max_lag + fusion->unrolled + 2;
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"DIMENSIONS", box->dimensions},
        {"PERIODIC_AXES", periodic_axes},
        {"WIDTH", fusion->width},
        {"LAST_WIDTH", (box->shape.cells[0] - 1) % fusion->width + 1},
        {"TILE_LANES", fusion->tile_lanes},
        {"TILE_ROWS", fusion->tile_rows},
        {"HALO_X", fusion->halo_x},
        {"HALO_Y", fusion->halo_y},
        {"HALO_PLANES", halo_planes},
        {"MAX_LAG", pipeline->max_lag},
        {"UNROLLED", fusion->unrolled},
        {"ROWS_ARE_ALIGNED", box->shape.pitch % fusion->width == 0},
        {"PLANES_WRAP_ONCE", box->shape.cells[pipeline->stream_axis] > furthest_plane},
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        fprintf(out, "constexpr int %s = %d;\n", constants[i].name, constants[i].value);
    }
}

static void write_windows(const fused_writer *self)
{
    const fused_pipeline *const pipeline = self->pipeline;
    for (int w = 0; w < pipeline->window_count; w++) {
        const fused_window *const held = &pipeline->windows[w];
        const wall_masks walls = wall_masks_of(self->model, field_of(held->array));
        fprintf(self->out, "    window<field_walls<%d, %u, %u, %u>, %d, %d, %d, %d, %d, %d> w%d;\n",
                field_of(held->array) % EVOLVE_MAX_FIELDS, walls.dirichlet, walls.tables, walls.timed,
                held->depth, held->reach[0], pipeline->stream_axis == 2 ? held->reach[1] : 0,
                held->reach[pipeline->stream_axis], held->extended_at, held->has_corners, w);
        if (held->producer == FROM_MEMORY) {
            fprintf(self->out, "    cells fetched%d;\n", w);
        }
    }
}

/* A plane is loaded an iteration before it is used. */
static void write_fetch(const fused_writer *self)
{
    fputs("\n    __forceinline__ void fetch(const tile &here, int front)\n    {\n", self->out);
    for (int w = 0; w < self->pipeline->window_count; w++) {
        const fused_window *const held = &self->pipeline->windows[w];
        if (held->producer == FROM_MEMORY) {
            fprintf(self->out, "        fetched%d = here.load(%d, front - %d);\n", w, held->array, held->lag);
        }
    }
    fputs("    }\n", self->out);
}

/* Its place in shared memory. */
static int buffer_of(const fused_pipeline *pipeline, int w)
{
    int buffer = 0;
    for (int earlier = 0; earlier < w; earlier++) {
        buffer += needs_shared_memory(pipeline, &pipeline->windows[earlier]);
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
        if (needs_shared_memory(pipeline, &pipeline->windows[w]) &&
            ready_after(&pipeline->windows[w]) == producer) {
            fprintf(self->out, "        w%d.publish(shared_rows(%d));\n", w, buffer_of(pipeline, w));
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
                held->time, buffer_of(self->pipeline, w));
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
            fprintf(self->out, "        here.store(%d, front - %d, w%d.own_cells(0));\n", held->array,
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

static void write_access(FILE *out, const evolve_instruction *access, int position, const void *context)
{
    const fused_writer *const self = context;
    const fused_pipeline *const pipeline = self->pipeline;
    if (access->operation == OP_LOAD) {
        const int w = self->stage->reads[access->index];
        const int age = self->stage->lag - pipeline->windows[w].lag - access->offset[pipeline->stream_axis];
        fprintf(out, "w%d.at(%d, %d, k%+d)", w, age, pipeline->stream_axis == 2 ? access->offset[1] : 0,
                access->offset[0]);
    } else if (access->operation == OP_STORE) {
        fprintf(out, "w%d.at(0, 0, k) = v%d", self->stage->writes[access->index], access->operands[0]);
    } else if (access->operation == OP_RANDOM) {
        fprintf(out, "drawn%d.of[k]", position);
    } else {
        fprintf(out, "checked%d.of[k] = v%d", position, access->operands[0]);
    }
}

/* What serves all of a thread's cells at once comes before the loop over them, or after it. */
static void write_before_cells(const fused_writer *self, const evolve_program *program)
{
    fprintf(self->out,
            "            const int plane = front - %d;\n"
            "            const uint64_t step = common.task.step + %d;\n"
            "            const double time = time_at(step, %a, common.task.dt);\n",
            self->stage->lag, self->stage->step, program->time_in_step);
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const instruction = &program->instructions[i];
        if (instruction->operation == OP_RANDOM) {
            fprintf(self->out, "            const cells drawn%d = here.random(%d, step, plane);\n", i,
                    instruction->index);
        } else if (instruction->operation == OP_CHECK) {
            fprintf(self->out, "            cells checked%d;\n", i);
        }
    }
}

static void write_after_cells(const fused_writer *self, const evolve_program *program)
{
    const bool is_last_step = self->stage->step == self->pipeline->steps - 1;
    for (int i = 0; i < program->count; i++) {
        const evolve_instruction *const check = &program->instructions[i];
        if (check->operation == OP_CHECK && (is_last_step || !check->is_lasting)) {
            fprintf(self->out, "            here.check(%d, %d, plane, checked%d);\n", self->stage->step,
                    check->index, i);
        }
    }
}

static void write_stage(fused_writer *self, int index)
{
    const fused_stage *const stage = self->stage = &self->pipeline->stages[index];
    const evolve_program *const program = stage->summary->program;
    for (int array = 0; array < EVOLVE_ARRAYS; array++) {
        if (reaches_within_plane(stage->summary->arrays[array].reach, self->pipeline->stream_axis)) {
            write_extension(self, stage->reads[array]);
        }
    }
    fputs("        {\n", self->out);
    write_before_cells(self, program);
    fputs("            UNROLL\n"
          "            for (int k = 0; k < WIDTH; k++) {\n"
          "                const grid_cell cell = here.cell_at(k, plane);\n",
          self->out);
    const program_style style = {.indent = 16,
                                 .first_number = self->first_numbers[program->id],
                                 .write_access = write_access,
                                 .context = self};
    write_instructions(self->out, program, &style);
    fputs("            }\n", self->out);
    write_after_cells(self, program);
    fputs("        }\n", self->out);
    write_arrival(self, index);
}

static void write_advance(fused_writer *self)
{
    const fused_pipeline *const pipeline = self->pipeline;
    fputs("\n    template <bool IS_NEAR_WALL> __forceinline__ void advance(tile &here, int front)\n    {\n"
          "        const program_arguments &common = here.given.common;\n",
          self->out);
    for (int w = 0; w < pipeline->window_count; w++) {
        fprintf(self->out, "        w%d.shift();\n", w);
        if (pipeline->windows[w].producer == FROM_MEMORY) {
            fprintf(self->out, "        w%d.put(0, 0, fetched%d);\n", w, w);
        }
    }
    fputs("        fetch(here, front + 1);\n", self->out);

    /* No row is published until all have read what the last iteration published. */
    if (buffer_of(pipeline, pipeline->window_count) > 0) {
        fputs("        __syncthreads();\n", self->out);
    }
    write_arrival(self, FROM_MEMORY);
    for (int stage = 0; stage < pipeline->stage_count; stage++) {
        write_stage(self, stage);
    }
    fputs("    }\n", self->out);
}

void write_fused_kernel(FILE *out, const evolve_plan *plan, const int *first_numbers)
{
    fused_writer self = {
        .out = out, .model = plan->model, .pipeline = &plan->fusion.pipeline, .first_numbers = first_numbers};
    fputc('\n', out);
    write_constants(out, plan);
    fputs("#include \"gpu/kinds/evolve/nvrtc/fused.cuh\"\n\nstruct job_pipeline {\n", out);
    write_windows(&self);
    write_fetch(&self);
    write_advance(&self);
    fprintf(out,
            "};\n\n"
            "extern \"C\" __global__ void __launch_bounds__(TILE_THREADS, %d)\n"
            "fused(const __grid_constant__ fused_arguments given)\n"
            "{\n"
            "    stream_band<job_pipeline>(given);\n"
            "}\n",
            plan->fusion.resident_blocks);
}
