#include "gpu/kinds/tree/output/reports.h"

#include "gpu/runtime/parallel_chunks.h"
#include "protocol/base/number.h"
#include "protocol/formats/csv.h"

#include <float.h>

enum {
    CHUNK_SITES = 1 << 10
};

/* Cut at a whole character, and with any that is invisible spelt out. */
static phrase shown(const phylogeny *tree, uint32_t label)
{
    phrase name;
    text_reveal(name.text, 100, tree->labels + label);
    return name;
}

static uint32_t count_rows(const phylogeny *tree, tree_status status)
{
    uint32_t count = 0;
    for (uint32_t row = 0; row < tree->row_count; row++) {
        count += tree->rows[row].status == status;
    }
    return count;
}

void tree_warn_of_names(const phylogeny *tree, job_run *run)
{
    for (uint32_t row = 0; row < tree->row_count; row++) {
        if (tree->rows[row].status == TREE_UNPLACED) {
            run_warn(run, "unplaced",
                     "species were left out, since the tree has neither their genus nor their family: %u of "
                     "them, such as \"%s\"",
                     count_rows(tree, TREE_UNPLACED), shown(tree, tree->rows[row].name).text);
            break;
        }
    }
    if (tree->near_tip_count > 0) {
        run_warn(run, "near_tip",
                 "species were grafted though their first two words are a tip: %u of them, such as \"%s\"; "
                 "shorten those that are that tip",
                 tree->near_tip_count, shown(tree, tree->first_near_tip).text);
    }
    if (tree->communities.unknown_count > 0) {
        run_warn(run, "unknown_species",
                 "species were left out of their sites, since they are %s: %u of them, such as \"%s\"",
                 tree->kept_count < tree->tip_count + tree->species_count
                     ? "no tips of the pruned tree, which has only those that species lists"
                     : "no tips",
                 tree->communities.unknown_count, shown(tree, tree->communities.first_unknown).text);
    }
}

json_t *tree_count_statuses(const phylogeny *tree)
{
    json_t *const counts = json_object();
    for (tree_status status = 0; status < TREE_STATUSES; status++) {
        json_object_set_new(counts, TREE_STATUS_NAMES[status], json_integer(count_rows(tree, status)));
    }
    return counts;
}

bool tree_write_species(const phylogeny *tree, job_run *run)
{
    FILE *const file = run_output(run, TREE_SPECIES_CSV);
    if (file == NULL) {
        return false;
    }
    fputs("species,status\n", file);
    for (uint32_t row = 0; row < tree->row_count; row++) {
        csv_write_text(file, tree->labels + tree->rows[row].name);
        fprintf(file, ",%s\n", TREE_STATUS_NAMES[tree->rows[row].status]);
    }
    return true;
}

static void write_cell(FILE *file, double number)
{
    putc_unlocked(',', file);
    fputs_unlocked(number_write_rounded(number, DBL_DIG).text, file);
}

/*
 * With the sum as q count + r, the squares about q add up to squares - q (sum + r). That is worked out
 * exactly, so the deviation is right however small it is beside the mean, and 0 where all the replicas agree.
 */
static void write_mean_and_deviation(FILE *file, const tree_moments *moments, int64_t count, double unit)
{
    const __uint128_t sum = (__uint128_t)moments->sum.words[1] << 64 | moments->sum.words[0];
    const uint64_t quotient = (uint64_t)(sum / (uint64_t)count);
    const uint64_t remainder = (uint64_t)(sum % (uint64_t)count);

    const __uint128_t factor = sum + remainder;
    const __uint128_t product_low = (__uint128_t)quotient * (uint64_t)factor;
    const __uint128_t product_high = (__uint128_t)quotient * (uint64_t)(factor >> 64) + (product_low >> 64);
    const uint64_t low = moments->squares[0] - (uint64_t)product_low;
    const __uint128_t high = ((__uint128_t)moments->squares[2] << 64 | moments->squares[1]) - product_high -
                             (moments->squares[0] < (uint64_t)product_low);

    const double fraction = (double)remainder / (double)count;
    const double variance = ((double)high * 0x1p64 + (double)low) / (double)count - fraction * fraction;
    write_cell(file, ((double)quotient + fraction) * unit);
    write_cell(file, sqrt(fmax(variance, 0)) * unit);
}

static void write_site(FILE *file, const tree_forest *forest, uint32_t site, const tree_moments *moments)
{
    const tree_communities *const sites = &forest->read->communities;
    const uint32_t species = sites->starts[site + 1] - sites->starts[site];
    csv_write_text(file, forest->read->labels + sites->names[site]);
    fprintf(file, ",%u", species);
    for (tree_measure measure = 0; measure < TREE_MEASURES; measure++) {
        if (measure == TREE_PD || species > 1) {
            write_mean_and_deviation(file, &moments[measure], forest->size->replicas, forest->metric.unit);
        } else {
            fputs(",,", file);
        }
    }
    fputc('\n', file);
}

typedef struct {
    const tree_forest *forest;
    const tree_moments *moments;
} site_chunks;

static void write_sites(void *context, int64_t chunk, FILE *text)
{
    const site_chunks *const all = context;
    const int64_t end = lesser((chunk + 1) * CHUNK_SITES, all->forest->sites.count);
    for (int64_t site = chunk * CHUNK_SITES; site < end; site++) {
        write_site(text, all->forest, (uint32_t)site, all->moments + site * TREE_MEASURES);
    }
}

bool tree_write_communities(const tree_forest *forest, job_run *run)
{
    const int64_t count = forest->sites.count * TREE_MEASURES;
    FILE *const file = run_output(run, TREE_COMMUNITIES_CSV);
    tree_moments *const moments = run_allocate(run, count, sizeof *moments);
    bool is_written =
        file != NULL && moments != NULL &&
        device_read(run->stream, moments, forest->sites.moments, (size_t)count * sizeof *moments);
    if (is_written) {
        fputs("community,species,pd,pd_sd,mpd,mpd_sd,mntd,mntd_sd\n", file);
        is_written = write_parallel_chunks(run, file, divide_up(forest->sites.count, CHUNK_SITES),
                                           write_sites, &(site_chunks){forest, moments});
    }
    run_free(run, moments);
    return is_written;
}
