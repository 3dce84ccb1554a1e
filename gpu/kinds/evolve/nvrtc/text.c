#include "gpu/kinds/evolve/nvrtc/text.h"

#include "gpu/kinds/evolve/nvrtc/fused_text.h"
#include "gpu/kinds/evolve/nvrtc/program_text.h"

#include <stdlib.h>

typedef struct {
    FILE *out;
    const evolve_model *model;
    const kernel_choice *choice;
    kernel_text *written;
    int number_count;
    int first_numbers[EVOLVE_MAX_PROGRAMS];
} text_writer;

static void write_access(FILE *out, const evolve_instruction *access, int position, const void *context)
{
    (void)position;
    const evolve_model *const model = context;
    const int wall = access->operation == OP_LOAD ? plain_wall_of(model, access) : -1;
    if (wall >= 0) {
        fprintf(out, "load_across_face(common.task, here, %d, %d, (wall_type)%d)", access->index, wall,
                model->fields[field_of(access->index)].walls[wall / 2][wall % 2].rule.type);
    } else if (access->operation == OP_LOAD) {
        fprintf(out, "load_near(common.task, here, %d, %d, %d, %d)", access->index, access->offset[0],
                access->offset[1], access->offset[2]);
    } else if (access->operation == OP_STORE) {
        fprintf(out, "real_store(common.task.arrays[%d], here.index, v%d)", access->index,
                access->operands[0]);
    } else if (access->operation == OP_RANDOM) {
        fprintf(out, "random_at(common, %d, step, cell)", access->index);
    } else {
        fprintf(out, "check_cell(common.task, %d, %d, v%d)", access->index, access->is_lasting,
                access->operands[0]);
    }
}

/* Gives a program its place among the numbers, and returns that. */
static int pass_numbers(text_writer *self, const evolve_program *program)
{
    self->first_numbers[program->id] = self->number_count;
    self->number_count = list_passed_numbers(program, self->written->numbers, self->number_count);
    return self->first_numbers[program->id];
}

static void write_program(text_writer *self, const evolve_program *program, int first_number)
{
    const program_style style = {
        .indent = 8, .first_number = first_number, .write_access = write_access, .context = self->model};
    self->written->has_program[program->id] = true;
    fprintf(self->out, "    if (common.program_id == %d) {\n", program->id);
    write_instructions(self->out, program, &style);
    fputs("        return;\n    }\n", self->out);
}

static void write_results(text_writer *self)
{
    const evolve_model *const model = self->model;
    for (int field = 0; field < model->field_count; field++) {
        const evolve_program *const value = model->fields[field].value;
        if (value != NULL) {
            write_program(self, value, pass_numbers(self, value));
        }
    }
    for (int measure = 0; measure < model->measure_count; measure++) {
        write_program(self, model->measures[measure], pass_numbers(self, model->measures[measure]));
    }
}

/* The programs share a kernel, since each kernel has its own copy of what it calls. */
static void write_one_program_kernel(text_writer *self)
{
    const evolve_model *const model = self->model;
    fputs("\nextern \"C\" __global__ void __launch_bounds__(PROGRAM_BLOCK_THREADS)\n"
          "one_program(const __grid_constant__ program_arguments common)\n"
          "{\n"
          "    const int64_t place = (int64_t)blockIdx.x * PROGRAM_BLOCK_THREADS + threadIdx.x;\n"
          "    if (place >= shape_cells(common.task.shape)) {\n"
          "        return;\n"
          "    }\n"
          "    const grid_cell cell = shape_cell_at(common.task.shape, place, false);\n"
          "    const located_cell here = locate(common.task.shape, cell);\n"
          "    const uint64_t step = common.task.step;\n"
          "    const double time = time_at(step, common.time_in_step, common.task.dt);\n",
          self->out);
    for (int stage = 0; stage < model->stage_count && self->choice->compiles_stages; stage++) {
        write_program(self, model->stages[stage], self->first_numbers[model->stages[stage]->id]);
    }
    if (self->choice->compiles_results) {
        write_results(self);
    }
    fputs("}\n", self->out);
}

void write_kernels(const evolve_model *model, const kernel_choice *choice, kernel_text *written)
{
    *written = (kernel_text){0};
    size_t length = 0;
    text_writer self = {
        .out = open_memstream(&written->text, &length), .model = model, .choice = choice, .written = written};
    if (self.out == NULL) {
        abort(); /* as must_allocate does */
    }
    fprintf(self.out, "%s#include \"gpu/kinds/evolve/nvrtc/cell.cuh\"\n",
            model->is_single ? "#define REAL_IS_SINGLE\n" : "");
    for (int stage = 0; stage < model->stage_count; stage++) {
        pass_numbers(&self, model->stages[stage]);
    }
    if (choice->compiles_stages || choice->compiles_results) {
        write_one_program_kernel(&self);
    }
    if (choice->is_fused) {
        write_fused_kernel(self.out, model, choice, self.first_numbers);
    }
    if (fclose(self.out) != 0) {
        abort();
    }
}
