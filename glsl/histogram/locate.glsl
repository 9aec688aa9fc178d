// Turns a workgroup's share of the samples into cells, and hands each batch of them to
// `consume_batch`, which the including file defines.
//
// A GPU overlaps the work on a batch only where no branch parts its samples, so branches here are
// taken for whole batches.

// Whether to search every sample's bin, for axes on which guesses are no use. Either way is right
// for any axis.
layout(constant_id = 19) const bool SEARCHES = false;

// With more uncertain guesses in a batch, it is faster to check them all side by side.
const int MOST_LONE_CHECKS = 2;

// For each sample of the batch, its cell or the reason why it has none.
uint cells[BATCH];
// This invocation's samples so far from `fanout_above` to `fanout_bad_weight`.
uvec4 unbinned = uvec4(0u);

Axis x_axis;
Axis y_axis;

// Every invocation of the workgroup calls this together.
void consume_batch(uint block);

// Counts reasons in the four bytes of a word, which a batch cannot fill.
uint reason_byte(uint cell) {
    uint reason = cell - fanout_above;
    return reason < 4u ? 1u << 8u * reason : 0u;
}

void tally(uint reason_bytes) {
    unbinned.xyz += (uvec3(reason_bytes) >> uvec3(0, 8, 16)) & 0xffu;
    if (SAMPLE_TYPE == CELL_SAMPLES) unbinned.w += reason_bytes >> 24;
}

void tally_batch(uint present) {
    uint reason_bytes = 0u;
    FOR_BATCH(slot) {
        cells[slot] = (present & (1u << slot)) != 0u ? cells[slot] : fanout_absent;
        reason_bytes += reason_byte(cells[slot]);
    }
    tally(reason_bytes);
}

// Whether `bin` is surely the sample's.
bool guess_bin(Axis axis, uint bits, out uint bin) {
    uint guess = fanout_guess(axis, SAMPLE_TYPE, bits);
    bin = fanout_guessed_bin(axis, guess);
    bool is_guessable = SAMPLE_TYPE == fanout_f32_samples
        ? fanout_is_finite(SAMPLE_TYPE, bits)
        : fanout_sample_key(SAMPLE_TYPE, bits) >= axis.first_key;
    bool is_inside = bin < (axis.fraction_bits != 0u ? axis.bins : 0u);
    bool is_clear = !fanout_is_near_edge(axis, guess);
    return is_guessable && is_inside && is_clear;
}

// Returns a bit for each sample whose guess is not certain.
uint guess_cells() {
    uint uncertain = 0u;
    FOR_BATCH(slot) {
        bool is_certain = guess_bin(x_axis, samples[slot].x, cells[slot]);
        if (DIMENSIONS == 2u) {
            uint row;
            bool is_row_certain = guess_bin(y_axis, samples[slot].y, row);
            cells[slot] += row * x_axis.bins;
            is_certain = is_certain && is_row_certain;
        }
        uncertain |= is_certain ? 0u : 1u << slot;
    }
    return uncertain;
}

uint checked_guess(Axis axis, uint bits) {
    uint guess = fanout_guess(axis, SAMPLE_TYPE, bits);
    uint bin = fanout_guessed_bin(axis, guess);
    bool is_near_edge = fanout_is_near_edge(axis, guess);
    // The first edge moves only samples that are below anyway, and a subgroup loads it once.
    uint edge = is_near_edge && bin <= axis.bins ? bin : 0u;
    bin -= uint(fanout_sample_key(SAMPLE_TYPE, bits) < tables[axis.keys_start + edge]);
    return fanout_bin_or_reason(axis, SAMPLE_TYPE, bits, bin);
}

void check_all_guesses(uint present) {
    FOR_BATCH(slot) {
        uint row = DIMENSIONS == 2u ? checked_guess(y_axis, samples[slot].y) : 0u;
        cells[slot] = fanout_cell_or_reason(x_axis.bins, checked_guess(x_axis, samples[slot].x), row);
    }
    tally_batch(present);
}

void search_one_by_one(uint slots, uint present) {
    FOR_SLOTS(chosen, slots) {
        uvec2 bits = samples[0];
        FOR_BATCH(slot) bits = mix(bits, samples[slot], bvec2(slot == chosen));
        uint cell = fanout_find_cell_of_counts(SAMPLE_TYPE, DIMENSIONS, bits);
        if ((present & (1u << chosen)) == 0u) cell = fanout_absent;
        tally(reason_byte(cell));
        FOR_BATCH(slot) cells[slot] = slot == chosen ? cell : cells[slot];
    }
}

// The searches of a batch go in step, so that their loads overlap.
void search_bins(Axis axis, uint dimension, out uint bins[BATCH]) {
    FOR_BATCH(slot) bins[slot] = fanout_start_search_of_counts(axis, SAMPLE_TYPE, samples[slot][dimension]);
    for (uint stride = (1u << axis.search_steps) >> 1; stride != 0u; stride >>= 1) {
        FOR_BATCH(slot) {
            uint key = fanout_sample_key(SAMPLE_TYPE, samples[slot][dimension]);
            bins[slot] = fanout_step_search_of_counts(axis, key, bins[slot], stride);
        }
    }
    FOR_BATCH(slot) bins[slot] = fanout_bin_or_reason(axis, SAMPLE_TYPE, samples[slot][dimension], bins[slot]);
}

void locate_batch(uint present) {
    if (SAMPLE_TYPE == CELL_SAMPLES) {
        FOR_BATCH(slot) cells[slot] = samples[slot].x;
        tally_batch(present);
    } else if (SEARCHES) {
        search_bins(x_axis, 0u, cells);
        if (DIMENSIONS == 2u) {
            uint rows[BATCH];
            search_bins(y_axis, 1u, rows);
            FOR_BATCH(slot) cells[slot] = fanout_cell_or_reason(x_axis.bins, cells[slot], rows[slot]);
        }
        tally_batch(present);
    } else {
        uint uncertain = guess_cells() | (present ^ WHOLE_BATCH);
        if (uncertain == 0u) return;
        if (bitCount(uncertain) > MOST_LONE_CHECKS && min(x_axis.fraction_bits, y_axis.fraction_bits) != 0u) {
            check_all_guesses(present);
        } else {
            search_one_by_one(uncertain, present);
        }
    }
}

// The workgroup's blocks, as (first, end).
uvec2 own_blocks() {
    return share_of(block_count(), gl_WorkGroupID.x, gl_NumWorkGroups.x);
}

// Every invocation of the workgroup calls this together.
void prepare_to_consume();

void locate_blocks(uvec2 blocks) {
    uint present = load_batch(blocks.x);
    x_axis = axes[0];
    y_axis = axes[DIMENSIONS - 1u];
    prepare_to_consume();
    for (uint block = blocks.x; block < blocks.y; block++) {
        locate_batch(present);
        // The next batch is on its way while this one is counted.
        if (block + 1u < blocks.y) present = load_batch(block + 1u);
        consume_batch(block);
    }
}
