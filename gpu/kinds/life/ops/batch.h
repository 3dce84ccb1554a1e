/* Many soups that run side by side, each in a slot that takes the next soup as soon as one ends. */
#pragma once

#include "gpu/kinds/life/ops/compiled_rule.h"
#include "gpu/kinds/life/ops/soup.h"
#include "gpu/kinds/life/ops/steady.h"

/* How a soup ended: a row of soups.csv. */
typedef struct {
    uint64_t generations;
    uint64_t population;
    uint64_t checksum;
    uint64_t lifespan;
    uint64_t period; /* 0 if it has not settled */
} life_soup_end;

/* Sums over soups, in integers, so that their order does not matter. */
typedef struct {
    uint64_t generations;
    uint64_t population;
    uint64_t checksum;
    uint64_t settled;
    uint64_t lifespans;
    uint64_t longest_lifespan; /* these two mean nothing until one has settled */
    uint64_t longest_soup;
} life_tally;

PORTABLE void life_tally_merge(life_tally *into, const life_tally *part)
{
    const bool is_tie = part->longest_lifespan == into->longest_lifespan;
    const bool is_longer =
        is_tie ? part->longest_soup < into->longest_soup : part->longest_lifespan > into->longest_lifespan;
    if (part->settled > 0 && (into->settled == 0 || is_longer)) {
        into->longest_lifespan = part->longest_lifespan;
        into->longest_soup = part->longest_soup;
    }
    into->generations += part->generations;
    into->population += part->population;
    into->checksum += part->checksum;
    into->settled += part->settled;
    into->lifespans += part->lifespans;
}

PORTABLE void life_tally_add(life_tally *into, uint64_t soup, const life_soup_end *end)
{
    const life_tally one = {end->generations, end->population, end->checksum, end->period != 0,
                            end->lifespan,    end->lifespan,   soup};
    life_tally_merge(into, &one);
}

typedef enum {
    LIFE_SLOT_EMPTY,
    LIFE_SLOT_RUNNING,  /* to its last generation */
    LIFE_SLOT_COUNTING, /* until it is steady */

    /* The stages of `repeat`, which are those of Brent's algorithm. */
    LIFE_SLOT_CYCLING, /* until it meets a copy that is kept at doubling intervals; that gives the period */
    LIFE_SLOT_LEADING, /* from generation 0 again, for one period */
    LIFE_SLOT_PAIRED   /* beside a copy that is a period behind, until they meet; that gives the lifespan */
} life_slot_stage;

/* In a slot's memory it is followed by the soup's cells, and then by their copy or by their history. */
typedef struct {
    life_slot_stage stage;
    uint32_t soup;
    uint64_t generation;
    uint64_t stop;    /* the generation at which the stage must next be looked at */
    uint64_t kept_at; /* the generation of the copy, while it is cycling */
    uint64_t period;
} life_slot_state;

/* What the slots share. The host sets it before each slice, and reads it afterwards. */
typedef struct {
    uint64_t next;        /* soup to be started; it may overshoot */
    uint64_t busy;        /* slots whose soup has not ended */
    uint64_t generations; /* that those have reached, in all */
    uint64_t oldest;      /* the first of their soups */
    uint64_t unspent;     /* the least that any slot has left of its budget */
} life_soup_queue;

typedef enum {
    LIFE_TO_THE_LAST,
    LIFE_TO_REPEAT,
    LIFE_TO_STEADY
} life_stopping;

typedef struct {
    life_grid shape; /* of a soup, with no words and no padding */
    life_compiled_rule rule;
    bool torus;
    life_soup first;
    uint64_t generations;
    life_stopping stopping;
    uint32_t patience;
    uint32_t history_length;

    uint64_t *slots;
    int64_t slot_words;
    int slot_count;
    int refilled_slots;  /* any beyond these are from another device's checkpoint, and only finish their soups
                          */
    life_tally *tallies; /* of the soups that have ended in each slot */
    uint64_t *scratch;   /* life_soup_scratch_words for each slot, if the back end asks for it */
    life_soup_queue *queue;
    life_soup_end *ends; /* a ring, or NULL */
    uint32_t ring_length;

    /* Of one slice. */
    uint64_t end_of_soups; /* no soup from this on may be started */
    int64_t budget;        /* generations for each slot */
    int start_cost;        /* what a new soup takes of that */
} life_batch;

enum {
    LIFE_STACKED_ROWS = 4, /* of a lane, in nvrtc/soups_stacked.cuh */
    LIFE_MAX_BAND_THREADS = 512
};

/* What a GPU's kernel is given. The last two are for nvrtc/soups_in_bands.cuh. */
typedef struct {
    life_batch batch;
    int band_rows;
    int grids_on_chip; /* 0; 1 for the cells; or 2 with their copy */
} life_soup_launch;

/* What a slot's threads do between two looks at its stage. The grids are in the slot. */
typedef struct {
    life_slot_stage stage;
    int generations; /* at most; the stages of `repeat` stop once the cells equal the copy */
    uint64_t *cells;
    uint64_t *copy;
    life_history history;
    uint64_t generation; /* at the start */
} life_leg;

typedef struct {
    int generations;
    bool has_met_copy;
} life_leg_end;

PORTABLE bool life_leg_has_copy(const life_leg *leg)
{
    return leg->stage >= LIFE_SLOT_CYCLING;
}
