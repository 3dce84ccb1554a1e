#include "tests/support/plain_relax.h"

#include "protocol/base/memory.h"
#include "protocol/formula/formula.h"
#include "tests/support/basics.h"

#include <math.h>

/* A cell's equation: residual = constant - own * u - the sum of weights * u at the neighbours. */
typedef struct {
    double constant;
    double own;
    double leak;   /* the part of -`own` that leads to no neighbour */
    double lagged; /* the part of `own` that comes through Neumann ghosts */
    int neighbours[2 * AXES];
    double weights[2 * AXES];
    int colour;
} equation;

static int count_of(const plain_problem *problem)
{
    return problem->cells[0] * problem->cells[1] * problem->cells[2];
}

char *plain_relax_spec(const plain_problem *problem)
{
    static const char *const NAMES[AXES][2] = {{"left", "right"}, {"bottom", "top"}, {"back", "front"}};
    const char *cells = "";
    const char *size = "";
    const char *walls = "'all':'periodic'";
    for (int axis = 0; axis < (problem->dimensions == 2 ? 2 : 3); axis++) {
        cells = text_of("%s%s%d", cells, axis > 0 ? "," : "", problem->cells[axis]);
        size = text_of("%s%s%.17g", size, axis > 0 ? "," : "", problem->size[axis]);
        for (int side = 0; side < 2 && problem->walls[axis][0] != WALL_PERIODIC; side++) {
            walls = text_of("%s,'%s':{'%s':'%s'}", walls, NAMES[axis][side],
                            problem->walls[axis][side] == WALL_DIRICHLET ? "dirichlet" : "neumann",
                            problem->wall_data);
        }
    }
    return text_of(
        "'kind':'relax','cells':[%s],'size':[%s],'origin':%.17g,'boundary':{%s},'rhs':'%s','initial':'%s',"
        "'alpha':'%s','lambda':'%s'",
        cells, size, problem->origin, walls, problem->rhs, problem->initial, problem->alpha, problem->lambda);
}

static formula compiled(const char *text)
{
    formula program;
    failure why;
    if (!formula_parse(text, (formula_scope){.variables = (const char *const[]){"x", "y", "z", NULL}},
                       &program, &why)) {
        give_up("%s", why.detail);
    }
    kept(program.nodes);
    return program;
}

static void locate(const plain_problem *problem, int index, int at[AXES], double centre[AXES])
{
    for (int axis = 0; axis < AXES; axis++) {
        at[axis] = index % problem->cells[axis];
        index /= problem->cells[axis];
        centre[axis] = problem->origin + (at[axis] + 0.5) * (problem->size[axis] / problem->cells[axis]);
    }
}

static void add_face(const plain_problem *problem, const formula *alpha, const formula *data, int index,
                     int face, equation *sum)
{
    const int axis = face / 2;
    const int side = face % 2;
    const int cells = problem->cells[axis];
    const int strides[AXES] = {1, problem->cells[0], problem->cells[0] * problem->cells[1]};
    const double h = problem->size[axis] / cells;
    const wall_type wall = problem->walls[axis][side];
    int at[AXES];
    double point[AXES];
    locate(problem, index, at, point);
    point[axis] = problem->origin + (wall == WALL_PERIODIC ? (at[axis] + side) % cells : at[axis] + side) * h;

    const int next = at[axis] + 2 * side - 1;
    const bool has_neighbour = (next >= 0 && next < cells) || (wall == WALL_PERIODIC && cells > 1);
    const int neighbour = has_neighbour ? index + (wrap(next, cells) - at[axis]) * strides[axis] : index;
    const double *const by_cell = problem->cell_alphas;
    const double weight = (by_cell != NULL ? 2 / (1 / by_cell[index] + 1 / by_cell[neighbour])
                                           : formula_evaluate(alpha, point)) /
                          (h * h);
    if (has_neighbour) {
        sum->own -= weight;
        sum->neighbours[face] = neighbour;
        sum->weights[face] = weight;
    } else if (wall == WALL_DIRICHLET) {
        sum->own -= 2 * weight;
        sum->leak += 2 * weight;
        sum->constant -= 2 * weight * formula_evaluate(data, point);
    } else {
        sum->lagged -= weight;
        sum->constant -= wall == WALL_NEUMANN ? weight * h * formula_evaluate(data, point) : 0;
    }
}

static equation *equations_of(const plain_problem *problem)
{
    const formula rhs = compiled(problem->rhs);
    const formula alpha = compiled(problem->cell_alphas != NULL ? "1" : problem->alpha);
    const formula lambda = compiled(problem->lambda);
    const formula data = compiled(problem->wall_data);
    equation *const all = kept(must_allocate((size_t)count_of(problem) * sizeof *all));
    for (int index = 0; index < count_of(problem); index++) {
        int at[AXES];
        double centre[AXES];
        locate(problem, index, at, centre);
        all[index] =
            (equation){.constant = formula_evaluate(&rhs, centre), .own = formula_evaluate(&lambda, centre)};
        all[index].leak = -all[index].own;
        for (int face = 0; face < 2 * problem->dimensions; face++) {
            add_face(problem, &alpha, &data, index, face, &all[index]);
        }
        for (int axis = 0; axis < problem->dimensions; axis++) {
            const bool ends_odd_ring = problem->walls[axis][0] == WALL_PERIODIC &&
                                       at[axis] == problem->cells[axis] - 1 && at[axis] > 0 &&
                                       at[axis] % 2 == 0;
            all[index].colour ^= at[axis] % 2 + 2 * ends_odd_ring;
        }
    }
    return all;
}

static double residual_of_cell(const equation *cell, const double *u, int index)
{
    double residual = cell->constant - cell->own * u[index];
    for (int face = 0; face < 2 * AXES; face++) {
        residual -= cell->weights[face] * u[cell->neighbours[face]];
    }
    return residual;
}

double *plain_relax_initial(const plain_problem *problem)
{
    const formula initial = compiled(problem->initial);
    double *const u = kept(must_allocate((size_t)count_of(problem) * sizeof *u));
    for (int index = 0; index < count_of(problem); index++) {
        int at[AXES];
        double centre[AXES];
        locate(problem, index, at, centre);
        u[index] = formula_evaluate(&initial, centre);
    }
    return u;
}

void plain_relax_jacobi(const plain_problem *problem, double *u, double omega, int sweeps)
{
    const equation *const all = equations_of(problem);
    const size_t bytes = (size_t)count_of(problem) * sizeof *u;
    double *const old = kept(must_allocate(bytes));
    for (int sweep = 0; sweep < sweeps; sweep++) {
        memcpy(old, u, bytes);
        for (int index = 0; index < count_of(problem); index++) {
            u[index] +=
                omega * residual_of_cell(&all[index], old, index) / (all[index].own + all[index].lagged);
        }
    }
}

void plain_relax_sor(const plain_problem *problem, double *u, double omega, int sweeps)
{
    const equation *const all = equations_of(problem);
    for (int phase = 0; phase < 4 * sweeps; phase++) {
        for (int index = 0; index < count_of(problem); index++) {
            if (all[index].colour == phase % 4 && all[index].own != 0) {
                u[index] += omega * residual_of_cell(&all[index], u, index) / all[index].own;
            }
        }
    }
}

double plain_relax_residual(const plain_problem *problem, const double *u)
{
    const equation *const all = equations_of(problem);
    double largest = 0;
    for (int index = 0; index < count_of(problem); index++) {
        const double residual = fabs(residual_of_cell(&all[index], u, index));
        largest = residual <= largest ? largest : residual;
        if (isnan(residual)) {
            return NAN;
        }
    }
    return largest;
}

/* The equations as a network: leak * u + the sum of link * (u - the other u) = source, at each node. */
typedef struct {
    int nodes;
    int band;           /* the furthest that a link reaches */
    long double *links; /* `band` for each node, to those after it */
    long double *leaks;
    long double *sources;
} plain_network;

static long double *long_doubles(int64_t count)
{
    return kept(must_allocate((size_t)count * sizeof(long double)));
}

static long double *link_between(const plain_network *network, int node, int later)
{
    return &network->links[(int64_t)node * network->band + later - node - 1];
}

static plain_network network_of(const plain_problem *problem)
{
    const equation *const all = equations_of(problem);
    plain_network network = {.nodes = count_of(problem), .band = 1};
    for (int node = 0; node < network.nodes; node++) {
        for (int face = 0; face < 2 * AXES; face++) {
            network.band = (int)greater(network.band, all[node].neighbours[face] - node);
        }
    }
    network.links = long_doubles((int64_t)network.nodes * network.band);
    network.leaks = long_doubles(network.nodes);
    network.sources = long_doubles(network.nodes);
    for (int node = 0; node < network.nodes; node++) {
        network.leaks[node] = all[node].leak;
        network.sources[node] = -all[node].constant;
        for (int face = 0; face < 2 * AXES; face++) {
            if (all[node].neighbours[face] > node) {
                *link_between(&network, node, all[node].neighbours[face]) += all[node].weights[face];
            }
        }
    }
    return network;
}

static long double mean_of(const long double *values, int count)
{
    long double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum / count;
}

/* Balances the sources, and picks one solution by a leak from the node that conducts best. */
static void ground(const plain_network *network)
{
    const long double mean = mean_of(network->sources, network->nodes);
    int best = 0;
    for (int node = 0; node < network->nodes; node++) {
        network->sources[node] -= mean;
        best = *link_between(network, node, node + 1) > *link_between(network, best, best + 1) ? node : best;
    }
    network->leaks[best] = fmaxl(*link_between(network, best, best + 1), 1);
}

/* Replaces a node's star by a mesh, and returns its pivot. Nothing is subtracted, so no contrast is lost. */
static long double eliminate(const plain_network *network, int node)
{
    const int last = (int)lesser(node + network->band, network->nodes - 1);
    long double pivot = network->leaks[node];
    for (int later = node + 1; later <= last; later++) {
        pivot += *link_between(network, node, later);
    }
    for (int later = node + 1; later <= last; later++) {
        const long double share = *link_between(network, node, later) / pivot;
        network->leaks[later] += share * network->leaks[node];
        network->sources[later] += share * network->sources[node];
        for (int other = later + 1; other <= last && share > 0; other++) {
            *link_between(network, later, other) += share * *link_between(network, node, other);
        }
    }
    return pivot;
}

double *plain_relax_exact(const plain_problem *problem)
{
    const plain_network network = network_of(problem);
    const bool is_singular = mean_of(network.leaks, network.nodes) == 0;
    if (is_singular) {
        ground(&network);
    }
    long double *const pivots = long_doubles(network.nodes);
    for (int node = 0; node < network.nodes; node++) {
        pivots[node] = eliminate(&network, node);
    }
    long double *const potentials = network.sources;
    for (int node = network.nodes - 1; node >= 0; node--) {
        for (int later = node + 1; later <= lesser(node + network.band, network.nodes - 1); later++) {
            potentials[node] += *link_between(&network, node, later) * potentials[later];
        }
        potentials[node] /= pivots[node];
    }
    const long double offset = is_singular ? mean_of(potentials, network.nodes) : 0;
    double *const u = kept(must_allocate((size_t)network.nodes * sizeof *u));
    for (int node = 0; node < network.nodes; node++) {
        u[node] = (double)(potentials[node] - offset);
    }
    return u;
}
