/*
 * A span on the CPU. Its items are dealt into parts, each of which is a small population of its own: a thread
 * takes its carried mutations into lanes, and goes through the generations, adding the newborn and dropping
 * the lost and fixed. If the lanes fill up, the remaining items wait for another pass.
 *
 * A random block lasts up to four generations from a mutation's birth, so a part has only the births of one
 * phase, their generation modulo that length.
 */
#include "gpu/kinds/population/cpu/spans.h"

#include "gpu/kinds/population/cpu/lanes.h"

enum {
    MIN_FOR_THREADS = 4096, /* items, or their generations */
    MIN_LANES_PER_PART = 64,
    PARTS_PER_THREAD = 4,
    CARRIED_RUN = 64, /* neighbouring items that go to one share */
    SETTLED_BATCH = 64
};

/* The items of one phase, among one of `shares` equal shares of them all. */
typedef struct {
    const span *plan;
    uint32_t phase;
    uint64_t share;
    uint64_t shares;

    uint64_t next_carried;
    uint64_t next_newborn;
    int cohort; /* of `next_newborn`; the span's cohort_count if none is left */

    lane_set *lanes;
    mutation settled[SETTLED_BATCH];
    int settled_count;
    span_counters counters;
} span_part;

PORTABLE void add_lane(lane_set *lanes, const span *plan, int width, const mutation *one)
{
    const int lane = lanes->count++;
    lanes->index[lane] = one->index;
    lanes->birth[lane] = one->birth;
    lanes->selection[lane] = one->selection;
    lanes->dominance_piece[lane] = dominance_piece_of(&plan->dominance, one->selection);
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        lanes->copies[slot][lane] = one->copies[slot];
    }
}

/* Gives its place to the last. */
PORTABLE void remove_lane(lane_set *lanes, const span *plan, int width, int lane)
{
    const int last = --lanes->count;
    lanes->index[lane] = lanes->index[last];
    lanes->birth[lane] = lanes->birth[last];
    lanes->selection[lane] = lanes->selection[last];
    lanes->dominance_piece[lane] = lanes->dominance_piece[last];
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        lanes->copies[slot][lane] = lanes->copies[slot][last];
    }
}

PORTABLE void read_lane(const lane_set *lanes, const span *plan, int width, int lane, mutation *one)
{
    one->index = lanes->index[lane];
    one->birth = lanes->birth[lane];
    one->selection = lanes->selection[lane];
    for (int slot = 0; slot < slots_of(plan, width); slot++) {
        one->copies[slot] = lanes->copies[slot][lane];
    }
}

/* --- Taking items --- */

static void store_settled(span_part *part)
{
    const span *const plan = part->plan;
    const uint64_t count = (uint64_t)part->settled_count;
    const uint64_t place = add_atomically(&plan->counters->survivors, count);
    for (uint64_t i = 0; i < count; i++) {
        store_survivor(plan, MAX_LIVING, place + i, &part->settled[i]);
    }
    part->counters.steps += count * (plan->end - plan->start);
    part->settled_count = 0;
}

PORTABLE void take_one_carried(span_part *part, int width, uint64_t item)
{
    mutation *const one = &part->settled[part->settled_count];
    load_item(part->plan, width, item, &(int){0}, one);
    if (width == 1 || !skip_if_settled(part->plan, width, one)) {
        add_lane(part->lanes, part->plan, width, one);
    } else if (++part->settled_count == SETTLED_BATCH) {
        store_settled(part);
    }
}

PORTABLE void take_carried(span_part *part, int width)
{
    const uint64_t *const ids = part->plan->from.ids;
    const uint64_t carried = part->plan->carried;
    const uint64_t phase_bits = (uint64_t)(generations_per_block(part->plan->width) - 1) << 32;
    const uint64_t phase = (uint64_t)part->phase << 32;
    while (part->next_carried < carried && part->lanes->count + CARRIED_RUN <= MAX_LANES) {
        const uint64_t end = (uint64_t)lesser((int64_t)part->next_carried + CARRIED_RUN, (int64_t)carried);
        for (uint64_t item = part->next_carried; item < end; item++) {
            if ((ids[item] & phase_bits) == phase) {
                take_one_carried(part, width, item);
            }
        }
        part->next_carried += part->shares * CARRIED_RUN;
    }
}

/* Moves `next_newborn` on to the part's first item from there, and `cohort` with it. */
PORTABLE void find_newborn(span_part *part)
{
    const span *const plan = part->plan;
    for (; part->cohort < plan->cohort_count; part->cohort++) {
        const cohort *const born = &plan->cohorts[part->cohort];
        if (part->next_newborn < born->end) {
            if ((born->birth & (generations_per_block(plan->width) - 1)) == part->phase) {
                return;
            }
            const int64_t skipped =
                divide_up((int64_t)(born->end - part->next_newborn), (int64_t)part->shares);
            part->next_newborn += (uint64_t)skipped * part->shares;
        }
    }
}

/* INT64_MAX if none is left. */
static int64_t next_birth(const span_part *part)
{
    return part->cohort < part->plan->cohort_count ? part->plan->cohorts[part->cohort].birth : INT64_MAX;
}

/* False if they do not all fit. */
PORTABLE bool take_newborn(span_part *part, int width, int64_t time)
{
    mutation one = {0};
    while (next_birth(part) == time) {
        if (part->lanes->count == MAX_LANES) {
            return false;
        }
        load_item(part->plan, width, part->next_newborn, &part->cohort, &one);
        add_lane(part->lanes, part->plan, width, &one);
        part->next_newborn += part->shares;
        find_newborn(part);
    }
    return true;
}

/* --- Giving them back --- */

static void count_fixed(span_part *part, int lane)
{
    const span *const plan = part->plan;
    mutation one = {0};
    read_lane(part->lanes, plan, MAX_LIVING, lane, &one);
    part->counters.fixed++;
    if (lists_as_fixed(plan, &one)) {
        plan->fixed_ids[add_atomically(&plan->counters->fixed_listed, 1)] = id_of(&one);
    }
}

/* They are listed first, since a branch for each lane would often be mispredicted. */
PORTABLE void drop_lost_and_fixed(span_part *part, int width, int64_t time)
{
    lane_set *const lanes = part->lanes;
    uint16_t ended[MAX_LANES];
    for (int count = lanes_list_ended(lanes, part->plan, (uint32_t)time, ended); count-- > 0;) {
        if (lanes->fates[ended[count]] == FIXED) {
            count_fixed(part, ended[count]);
        }
        remove_lane(lanes, part->plan, width, ended[count]);
    }
}

PORTABLE void store_lanes(const span_part *part, int width)
{
    const span *const plan = part->plan;
    const uint64_t place = add_atomically(&plan->counters->survivors, (uint64_t)part->lanes->count);
    mutation one = {0};
    for (int lane = 0; lane < part->lanes->count; lane++) {
        read_lane(part->lanes, plan, width, lane, &one);
        store_survivor(plan, width, place + (uint64_t)lane, &one);
    }
    part->lanes->count = 0;
}

/* --- Running --- */

/* `width` is 1 or MAX_LIVING, as a constant. */
PORTABLE void run_pass(span_part *part, int width)
{
    const span *const plan = part->plan;
    const int64_t block = generations_per_block(plan->width);
    take_carried(part, width);
    drop_lost_and_fixed(part, width, plan->start);
    bool has_room = part->next_carried >= plan->carried;
    for (int64_t time = plan->start - (plan->start + block - part->phase) % block;; time += block) {
        if (part->lanes->count == 0) {
            time = has_room ? next_birth(part) : INT64_MAX;
        }
        has_room = has_room && time <= plan->end && take_newborn(part, width, time);
        if (time >= plan->end) {
            break;
        }
        part->counters.steps += lanes_advance(part->lanes, plan, time);
        drop_lost_and_fixed(part, width, lesser(time + block, plan->end));
    }
    store_lanes(part, width);
}

static void run_part(const span *plan, uint32_t phase, uint64_t share, uint64_t shares)
{
    lane_set lanes;
    lanes.count = 0;
    span_part part = {plan,
                      phase,
                      share,
                      shares,
                      .next_carried = share * CARRIED_RUN,
                      .next_newborn = plan->carried + share,
                      .lanes = &lanes};
    find_newborn(&part);
    while (part.next_carried < plan->carried || part.cohort < plan->cohort_count) {
        if (plan->width == 1) {
            run_pass(&part, 1);
        } else {
            run_pass(&part, MAX_LIVING);
        }
    }
    store_settled(&part);
    add_atomically(&plan->counters->steps, part.counters.steps);
    add_atomically(&plan->counters->fixed, part.counters.fixed);
}

void population_run_span_on_cpu(device_stream *stream, const span *plan)
{
    const int64_t phases = generations_per_block(plan->width);
    const int64_t generations = plan->end - plan->start;
    const int64_t carried = (int64_t)plan->carried;
    const int64_t items = (int64_t)plan->items;

    /* A newborn lives for several generations on average. */
    const int64_t lanes = carried + 8 * (items - carried) / greater(generations, 8);
    const int64_t wanted_parts = lesser(lanes / MIN_LANES_PER_PART, PARTS_PER_THREAD * stream->processors);
    const int64_t shares = greater(wanted_parts / phases, 1);
#pragma omp parallel for num_threads(stream->processors) \
    schedule(dynamic) if (items + carried * generations >= MIN_FOR_THREADS)
    for (int64_t part = 0; part < shares * phases; part++) {
        run_part(plan, (uint32_t)(part % phases), (uint64_t)(part / phases), (uint64_t)shares);
    }
}
