// Turns a workgroup's share of the samples into cells, and hands each batch of them to
// `consume_batch`, which the including file defines.

// For each sample of the batch, its cell or the reason why it has none.
uint cells[BATCH];
// This invocation's samples so far from `fanout_above` to `fanout_bad_weight`.
uvec4 unbinned = uvec4(0u);

Axis x_axis;
Axis y_axis;

// Every invocation of the workgroup calls this together.
void consume_batch(uint block);

uint tallied(uint cell) {
    unbinned.xyz += uvec3(equal(uvec3(cell), uvec3(fanout_above, fanout_below, fanout_nan)));
    if (SAMPLE_TYPE == CELL_SAMPLES) unbinned.w += uint(cell == fanout_bad_weight);
    return cell;
}

bool is_certain(Axis axis, uint bits, uint guess) {
    bool is_guessable = SAMPLE_TYPE == fanout_f32_samples
        ? fanout_is_finite(SAMPLE_TYPE, bits)
        : fanout_sample_key(SAMPLE_TYPE, bits) >= axis.first_key;
    bool is_inside = fanout_guessed_bin(axis, guess) < axis.bins;
    bool is_clear = !fanout_is_near_edge(axis, guess);
    return is_guessable && is_inside && is_clear;
}

uint settle(Axis axis, uint bits, uint guess) {
    uint bin = fanout_guessed_bin(axis, guess);
    if (fanout_is_near_edge(axis, guess) && bin <= axis.bins) {
        bin -= uint(fanout_sample_key(SAMPLE_TYPE, bits) < tables[axis.keys_start + bin]);
    }
    return fanout_bin_or_reason(axis, SAMPLE_TYPE, bits, bin);
}

uint guess_cell(uvec2 bits) {
    if (SAMPLE_TYPE == CELL_SAMPLES) return bits.x < fanout_above ? bits.x : tallied(bits.x);
    uint x_guess = fanout_guess(x_axis, SAMPLE_TYPE, bits.x);
    uint cell = fanout_guessed_bin(x_axis, x_guess);
    bool certain = is_certain(x_axis, bits.x, x_guess);
    uint y_guess = 0u;
    if (DIMENSIONS == 2u) {
        y_guess = fanout_guess(y_axis, SAMPLE_TYPE, bits.y);
        cell += fanout_guessed_bin(y_axis, y_guess) * x_axis.bins;
        bool y_certain = is_certain(y_axis, bits.y, y_guess);
        certain = certain && y_certain;
    }
    if (!certain) {
        uint row = DIMENSIONS == 2u ? settle(y_axis, bits.y, y_guess) : 0u;
        cell = tallied(fanout_cell_or_reason(x_axis.bins, settle(x_axis, bits.x, x_guess), row));
    }
    return cell;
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

void search_cells(uint present) {
    if (SAMPLE_TYPE == CELL_SAMPLES) {
        FOR_BATCH(slot) cells[slot] = samples[slot].x;
    } else {
        search_bins(axes[0], 0u, cells);
    }
    if (DIMENSIONS == 2u) {
        uint rows[BATCH];
        search_bins(axes[1], 1u, rows);
        FOR_BATCH(slot) cells[slot] = fanout_cell_or_reason(x_axis.bins, cells[slot], rows[slot]);
    }
    FOR_BATCH(slot) {
        if ((present & (1u << slot)) == 0u) cells[slot] = fanout_absent;
        if (cells[slot] >= fanout_above) tallied(cells[slot]);
    }
}

// The workgroup's blocks, as (first, end).
uvec2 own_blocks() {
    return share_of(block_count(), gl_WorkGroupID.x, gl_NumWorkGroups.x);
}

void locate_blocks(uvec2 blocks) {
    x_axis = axes[0];
    y_axis = axes[DIMENSIONS - 1u];
    bool can_guess = SAMPLE_TYPE == CELL_SAMPLES || (x_axis.fraction_bits != 0u && y_axis.fraction_bits != 0u);
    uint whole_end = min(blocks.y, sample_count() / (GROUP_SIZE * BATCH));
    uint block = blocks.x;

    if (can_guess && block < whole_end) {
        uint present = load_batch(block, true);
        for (; block < whole_end; block++) {
            FOR_BATCH(slot) cells[slot] = (present & (1u << slot)) != 0u ? guess_cell(samples[slot]) : fanout_absent;
            // The next batch is on its way while this one is counted.
            if (block + 1u < whole_end) present = load_batch(block + 1u, true);
            consume_batch(block);
        }
    }
    for (; block < blocks.y; block++) {
        search_cells(load_batch(block, block < whole_end));
        consume_batch(block);
    }
}
