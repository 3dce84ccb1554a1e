/*
 * Grafting new genera into their families, once the free species are in place.
 *
 * A genus's crown is the common ancestor of its tips within the family. A new genus goes on the family's open
 * length, which is all that lies below no crown. The original tips' crowns cut each tree into regions, once
 * for all replicas, and the branches are listed region by region. So what they leave open in a family is one
 * range of that list, with one range of its running sum.
 *
 * A replica's grafts move some crowns up. Opening a family finds those, and lists the stretches that are
 * still open: parts of that range, and the upper parts of grafts. That takes time in the family's grafts, and
 * not in its branches. Each new genus is then grafted whole, and its stem joins the list.
 */
#pragma once

#include "gpu/kinds/tree/ops/sort.h"

typedef struct __attribute__((aligned(16))) {
    uint32_t end;       /* past its last descendant */
    uint32_t place;     /* of its branch in the list */
    uint32_t end_place; /* past those of its descendants that are in the same region */
} tree_region_node;

typedef struct __attribute__((aligned(16))) {
    uint32_t first_species;
    uint32_t end_species;
    uint32_t first_of_family; /* among the new genera */
    uint32_t end_of_family;
} tree_genus;

/* What the replicas share. */
typedef struct {
    const tree_genus *new_genera;
    const uint32_t *genus_of;     /* by species; below the count of species */
    const uint32_t *genus_starts; /* of each such genus in a tree's `genus_tips`, and the end of the last */
    const tree_point *genus_tips; /* [tree][tips_a_tree]: its original tips, in preorder */
    uint32_t tips_a_tree;
    const tree_region_node *nodes;
    const uint32_t *branch_at; /* the list */
    const uint64_t *starts;    /* its running sum */
} tree_families;

typedef struct {
    uint64_t end;   /* in the running sum of the stretches */
    uint64_t base;  /* its start in the originals' running sum; on a graft, the graft's depth */
    uint32_t graft; /* species + 1, or 0 */
    uint32_t zone;  /* of a graft */
} tree_stretch;

/* What a slice leaves of a family that it has not finished. */
typedef struct {
    uint32_t stretch_count;
    bool is_crowded;
} tree_family_progress;

/* For each replica of a batch. Only the first two last from one genus to the next. */
typedef struct {
    tree_family_progress *progress;
    tree_stretch *stretches; /* twice the species, and one more */
    tree_point *crowns;      /* twice the species. The tag is the genus, and then the place past its region */
    uint32_t *crown_of;      /* by genus; it counts only if that crown's tag agrees */
    uint64_t *cuts;          /* by species: the depth of the highest crown on its branch */
} tree_family_scratch;

/* One replica's work on one family. */
typedef struct {
    const tree_plan *plan;
    const tree_families *families;
    tree_batch replica;
    tree_family_scratch scratch;
    int64_t tree;
    uint64_t height;
    tree_clade clade;

    /* Where nothing else is open, only the new genera have crowns, and the list is the plain preorder. */
    bool is_crowded;
    uint32_t first_place;
    uint32_t end_place;
    uint32_t count; /* of stretches */
} tree_family;

PORTABLE const uint64_t *tree_family_starts(const tree_family *family)
{
    return family->is_crowded ? family->plan->starts : family->families->starts;
}

PORTABLE void tree_family_find_places(tree_family *family)
{
    const tree_region_node *const nodes = family->families->nodes;
    const uint32_t first = family->clade.first;
    if (family->is_crowded) {
        family->first_place = first;
        family->end_place = family->clade.end;
    } else if (nodes[first].end == family->clade.end) { /* one branch, and all below it */
        family->first_place = nodes[first].place;
        family->end_place = nodes[first].end_place;
    } else {
        family->first_place = nodes[first - 1].place + 1;
        family->end_place = nodes[first - 1].end_place;
    }
}

/* Turns a point on an original branch into its place and its point in the running sum, if the family has it.
 */
PORTABLE bool tree_family_locate(const tree_family *family, tree_point *point)
{
    const uint32_t place = family->is_crowded ? point->branch : family->families->nodes[point->branch].place;
    point->depth += tree_family_starts(family)[place] - family->plan->original[point->branch].top;
    point->branch = place;
    return place >= family->first_place && place < family->end_place;
}

PORTABLE uint64_t tree_stretch_start(const tree_family *family, uint32_t stretch)
{
    return stretch > 0 ? family->scratch.stretches[stretch - 1].end : 0;
}

PORTABLE void tree_add_stretch(tree_family *family, uint64_t base, uint64_t end, uint32_t graft,
                               uint32_t zone)
{
    const tree_stretch stretch = {tree_stretch_start(family, family->count) + end - base, base, graft, zone};
    family->scratch.stretches[family->count++] = stretch;
}

/* Of a genus's first graft, and those of its original tips that are in the family. */
PORTABLE tree_point tree_first_crown(const tree_family *family, uint32_t genus, tree_point tip)
{
    const tree_families *const families = family->families;
    const uint32_t start = families->genus_starts[genus];
    const uint32_t count = families->genus_starts[genus + 1] - start;
    const tree_point *const tips = families->genus_tips + family->tree * families->tips_a_tree + start;
    const uint32_t first = tree_count_before(tips, count, family->clade.first);
    const uint32_t end = tree_count_before(tips, count, family->clade.end);
    if (first == end) {
        return tip;
    }
    tip = tree_meeting(family->plan, family->replica.grafts, tip, tips[first]);
    return tree_meeting(family->plan, family->replica.grafts, tip, tips[end - 1]);
}

/* Of the genera that have grafts in the family. Returns how many. */
PORTABLE uint32_t tree_find_crowns(const tree_family *family)
{
    const tree_plan *const plan = family->plan;
    const tree_graft *const grafts = family->replica.grafts;
    tree_point *const crowns = family->scratch.crowns;
    uint32_t count = 0;
    for (uint32_t zone = family->clade.first_zone; zone < family->clade.end_zone; zone++) {
        for (uint32_t graft = family->replica.latest[zone]; graft != 0; graft = grafts[graft - 1].previous) {
            const uint32_t species = graft - 1;
            family->scratch.cuts[species] = family->height;
            if (family->is_crowded && species < plan->free_species) {
                continue;
            }
            const uint32_t genus = family->families->genus_of[species];
            const tree_point tip = {plan->nodes + species, 0, family->height};
            uint32_t crown = family->scratch.crown_of[genus];
            if (crown < count && crowns[crown].tag == genus) {
                crowns[crown] = tree_meeting(plan, grafts, crowns[crown], tip);
            } else {
                crown = family->scratch.crown_of[genus] = count++;
                crowns[crown] = tree_first_crown(family, genus, tip);
            }
            crowns[crown].tag = genus;
        }
    }
    return count;
}

/* Lists what the crowns leave of the original branches, and sets the grafts' cuts. */
PORTABLE void tree_open_originals(tree_family *family, uint32_t crown_count)
{
    const tree_plan *const plan = family->plan;
    tree_point *const crowns = family->scratch.crowns;
    uint32_t located = 0;
    for (uint32_t i = 0; i < crown_count; i++) {
        tree_point crown = crowns[i];
        if (crown.branch >= plan->nodes) {
            uint64_t *const cut = &family->scratch.cuts[crown.branch - plan->nodes];
            *cut = tree_shallower(*cut, crown.depth);
        } else if (crown.branch < family->clade.first) {
            return; /* it is the family's own node */
        } else {
            const tree_region_node node = family->families->nodes[crown.branch];
            crown.tag = family->is_crowded ? node.end : node.end_place;
            if (tree_family_locate(family, &crown)) {
                crowns[located++] = crown;
            }
        }
    }
    const tree_team alone = {0, 1, NULL};
    const tree_point *const sorted = tree_sort(alone, plan, NULL, crowns, crowns + plan->species, located);
    const uint64_t *const starts = tree_family_starts(family);
    uint64_t open_from = starts[family->first_place];
    for (uint32_t i = 0; i < located; i++) {
        if (sorted[i].depth > open_from) {
            tree_add_stretch(family, open_from, sorted[i].depth, 0, 0);
        }
        open_from = starts[sorted[i].tag] > open_from ? starts[sorted[i].tag] : open_from;
    }
    if (starts[family->end_place] > open_from) {
        tree_add_stretch(family, open_from, starts[family->end_place], 0, 0);
    }
}

/* Whether no crown is at or above a graft's joint. The first `originals` stretches are of original branches.
 */
PORTABLE bool tree_graft_is_open(const tree_family *family, uint32_t originals, uint32_t species)
{
    const tree_plan *const plan = family->plan;
    tree_point point = {plan->nodes + species, 0, 0};
    while (point.branch >= plan->nodes) {
        if (point.depth >= family->scratch.cuts[point.branch - plan->nodes]) {
            return false;
        }
        point = tree_joint_above(plan, family->replica.grafts, point);
    }
    if (!tree_family_locate(family, &point)) {
        return false;
    }
    const tree_stretch *const stretches = family->scratch.stretches;
    uint32_t last = 0;
    for (uint32_t count = originals; count > 1; count -= count / 2) {
        last += stretches[last + count / 2].base < point.depth ? count / 2 : 0;
    }
    return stretches[last].base < point.depth &&
           point.depth - stretches[last].base < stretches[last].end - tree_stretch_start(family, last);
}

/* Leaves no stretches if nothing is open. */
PORTABLE void tree_list_stretches(tree_family *family)
{
    const tree_graft *const grafts = family->replica.grafts;
    tree_family_find_places(family);
    if (family->first_place < family->end_place) {
        tree_open_originals(family, tree_find_crowns(family));
    }
    const uint32_t originals = family->count;
    for (uint32_t zone = family->clade.first_zone; originals > 0 && zone < family->clade.end_zone; zone++) {
        for (uint32_t graft = family->replica.latest[zone]; graft != 0; graft = grafts[graft - 1].previous) {
            if (tree_graft_is_open(family, originals, graft - 1)) {
                tree_add_stretch(family, grafts[graft - 1].depth, family->scratch.cuts[graft - 1], graft,
                                 zone);
            }
        }
    }
}

/* A family has a length, so the second try finds some. */
PORTABLE void tree_open_family(tree_family *family)
{
    family->count = 0;
    for (int tries = 0; tries < 2 && family->count == 0; tries++) {
        family->is_crowded = tries > 0;
        tree_list_stretches(family);
    }
}

/* Uniformly, on the stretches from `first` on. They must have a length. */
PORTABLE tree_joint tree_choose_joint(const tree_family *family, uint32_t first, tree_draw draw)
{
    const tree_stretch *const stretches = family->scratch.stretches;
    const uint64_t start = tree_stretch_start(family, first);
    const uint64_t along =
        start + tree_random_below(stretches[family->count - 1].end - start, draw.random[0], draw.random[1]);
    for (uint32_t count = family->count - first; count > 1; count -= count / 2) {
        first += stretches[first + count / 2 - 1].end <= along ? count / 2 : 0;
    }
    const tree_stretch stretch = stretches[first];
    const uint64_t within = stretch.base + along - tree_stretch_start(family, first);
    if (stretch.graft != 0) {
        const tree_joint on_graft = {family->plan->nodes + stretch.graft - 1, stretch.zone, within + 1};
        return on_graft;
    }
    const uint64_t *const starts = tree_family_starts(family);
    const uint32_t place = tree_find_start(starts, family->first_place, family->end_place, within);
    const uint32_t branch = family->is_crowded ? place : family->families->branch_at[place];
    const tree_record node = family->plan->original[branch];
    const tree_joint on_original = {branch, node.zone, node.top + within - starts[place] + 1};
    return on_original;
}

/* The first species goes on any open stretch, and the others on the genus's own branches. */
PORTABLE void tree_graft_genus(tree_family *family, tree_genus genus)
{
    const tree_plan *const plan = family->plan;
    const uint32_t stem = family->count;
    uint64_t crown_depth = family->height;
    tree_joint joint = {0, 0, 0};
    for (uint32_t step = genus.first_species; step < genus.end_species; step++) {
        const tree_draw draw = tree_draw_step(plan, &family->replica, step, genus.end_species);
        if (step == genus.first_species) {
            joint = tree_choose_joint(family, 0, draw);
        } else if (family->scratch.stretches[stem].base < family->height) { /* else the first has no length */
            joint = tree_choose_joint(family, stem, draw);
            crown_depth = tree_shallower(crown_depth, joint.depth);
        }
        tree_attach(plan, &family->replica, family->height, draw.taken, joint);
        tree_add_stretch(family, joint.depth, family->height, draw.taken + 1, joint.zone);
    }
    family->scratch.stretches[stem].end -= family->height - crown_depth;
    family->count = stem + 1;
}

/* A step grafts one new genus. The families come in a fixed order, and the genera of each in a random one. */
PORTABLE void tree_family_steps(const tree_plan *plan, const tree_families *families, const tree_batch *batch,
                                const tree_family_scratch *scratch, int64_t index, uint32_t first_step,
                                uint32_t end_step)
{
    const int64_t species = plan->species;
    const tree_family_scratch own = {scratch->progress + index,
                                     scratch->stretches + index * (2 * species + 1),
                                     scratch->crowns + index * 2 * species,
                                     scratch->crown_of + index * species, scratch->cuts + index * species};
    tree_family family;
    family.plan = plan;
    family.families = families;
    family.replica = tree_replica(plan, batch, index);
    family.scratch = own;
    family.tree = tree_origin(plan, family.replica.first);
    family.height = plan->heights[family.tree];
    family.count = own.progress->stretch_count;
    family.is_crowded = own.progress->is_crowded;
    for (uint32_t step = first_step; step < end_step; step++) {
        const tree_genus listed = families->new_genera[step];
        family.clade = plan->clades[family.tree * species + listed.first_species];
        if (step == listed.first_of_family) {
            tree_open_family(&family);
        } else {
            tree_family_find_places(&family);
        }
        const tree_draw draw =
            tree_draw_step(plan, &family.replica, plan->species + step, plan->species + listed.end_of_family);
        tree_graft_genus(&family, families->new_genera[draw.taken - plan->species]);
    }
    own.progress->stretch_count = family.count;
    own.progress->is_crowded = family.is_crowded;
}
