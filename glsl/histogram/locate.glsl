// Turns a workgroup's share of the samples into cells, and hands each batch of them to
// `consume_batch`, which the including file defines.
//
// The usual sample must cost few instructions. So a batch is tested as a whole, by the least or the
// greatest of some value, and each branch is taken for all its samples or for none.

// Whether the host expects an axis that needs searching. A kernel is right for any axis either way,
// but only with this does it search a batch's samples side by side.
layout(constant_id = 19) const bool EXPECTS_SEARCH = false;

// Each axis's `fraction_bits` where it has any, or 0 to read them from the axis. Constant shifts
// save two instructions a value.
layout(constant_id = 22) const uint X_FRACTION_BITS = 0;
layout(constant_id = 23) const uint Y_FRACTION_BITS = 0;
// For a kernel whose units that shift are its busiest: it finds fractions by multiplying.
layout(constant_id = 24) const bool AVOIDS_SHIFTS = false;

// For each sample of the batch, its cell or the reason why it has none.
uint cells[SLOTS];
// False if every one is a cell.
bool has_reasons;
// This invocation's samples so far from `fanout_above` to `fanout_bad_weight`.
uvec4 unbinned = uvec4(0u);

// Every invocation of the workgroup calls these together.
void prepare_to_consume();
void consume_batch(uint block);

uint greatest(uint values[SLOTS]) {
    uint result = 0u;
    FOR_BATCH(slot) result = max(result, values[slot]);
    return result;
}

void tally_batch(uint present) {
    // A batch's counts of the five reasons fit in four bits each.
    uint reasons = 0u;
    FOR_BATCH(slot) {
        if (present != WHOLE_BATCH) cells[slot] |= uint(bitfieldExtract(~int(present), int(slot), 1));
        reasons += 1u << 4u * min(cells[slot] - fanout_above, 5u);
    }
    unbinned.xyz += (uvec3(reasons) >> uvec3(0, 4, 8)) & 15u;
    if (SAMPLE_TYPE == CELL_SAMPLES) unbinned.w += (reasons >> 12) & 15u;
}

// Replaces the bins of samples that have none by the reason. Returns whether there may be any.
bool mark_reasons(Axis axis, uint values[SLOTS], bool may_be_below, inout uint bins[SLOTS]) {
    uint oddness = 0u;
    FOR_BATCH(slot) oddness = max(oddness, fanout_oddness(SAMPLE_TYPE, values[slot]));
    bvec3 doubts = bvec3(
        may_be_below,
        greatest(bins) >= fanout_reachable_bins(axis, SAMPLE_TYPE),
        oddness > fanout_guessable_oddness(axis, SAMPLE_TYPE));
    if (!any(doubts)) return false;
    FOR_BATCH(slot) bins[slot] = fanout_bin_or_reason(axis, SAMPLE_TYPE, values[slot], bins[slot]);
    return true;
}

// Returns whether some of `bins` may be reasons.
bool search_side_by_side(Axis axis, uint values[SLOTS], out uint bins[SLOTS]) {
    if (axis.is_listed) {
        FOR_BATCH(slot) bins[slot] = fanout_hinted_bin_of_counts(axis, SAMPLE_TYPE, values[slot]);
    } else {
        FOR_BATCH(slot) bins[slot] = fanout_least_bin(axis, SAMPLE_TYPE, values[slot]);
    }
    for (uint stride = (1u << axis.search_steps) >> 1; stride != 0u; stride >>= 1) {
        FOR_BATCH(slot) {
            bins[slot] = fanout_step_search_of_counts(axis, fanout_sample_key(SAMPLE_TYPE, values[slot]), bins[slot], stride);
        }
    }
    uint least_key = 0xffffffffu;
    FOR_BATCH(slot) least_key = min(least_key, fanout_sample_key(SAMPLE_TYPE, values[slot]));
    return mark_reasons(axis, values, least_key < axis.first_key, bins);
}

void search_in_turn(uint dimension, uint values[SLOTS], inout uint bins[SLOTS]) {
    [[dont_unroll]] for (uint turn = 0u; turn < BATCH; turn++) {
        uint bin = fanout_find_bin_of_counts(load_axis(dimension), SAMPLE_TYPE, pick(values, turn));
        FOR_BATCH(slot) bins[slot] = slot + 1u < BATCH ? bins[(slot + 1u) % BATCH] : bin;
    }
}

bool is_before_edge(Axis axis, uint bits, uint edge) {
    return fanout_sample_key(SAMPLE_TYPE, bits) < tables[axis.keys_start + min(edge, axis.bins)];
}

// Each fraction holds its slot in its lowest bits, so the least names the sample nearest an edge.
void check_edges(Axis axis, uint values[SLOTS], uint fractions[SLOTS], uint least, inout uint bins[SLOTS]) {
    uint near_edge = fanout_near_edge(axis);
    uint gap_to_next = 0xffffffffu;
    FOR_BATCH(slot) gap_to_next = min(gap_to_next, fractions[slot] + ~least);
    if (least + gap_to_next + 1u >= near_edge) {
        uint bits = pick(values, least % BATCH);
        if (is_before_edge(axis, bits, fanout_guessed_bin(axis, fanout_guess(axis, SAMPLE_TYPE, bits)))) {
            FOR_BATCH(slot) if (fractions[slot] == least) bins[slot]--;
        }
    } else if (axis.edge_step != 0u) {
        FOR_BATCH(slot) {
            bins[slot] -= uint(fanout_sample_key(SAMPLE_TYPE, values[slot]) < fanout_even_edge_key(axis, SAMPLE_TYPE, bins[slot]));
        }
    } else {
        // The first edge moves only samples that are below anyway, and a subgroup loads it once.
        FOR_BATCH(slot) bins[slot] -= uint(is_before_edge(axis, values[slot], fractions[slot] < near_edge ? bins[slot] : 0u));
    }
}

// Returns whether some of `bins` may be reasons.
bool guess_bins(Axis axis, uint dimension, uint values[SLOTS], out uint bins[SLOTS]) {
    Axis constant_axis = axis;
    uint constant_bits = dimension == 0u ? X_FRACTION_BITS : Y_FRACTION_BITS;
    if (constant_bits != 0u) constant_axis.fraction_bits = constant_bits;
    Axis fraction_axis = axis;
    if (!AVOIDS_SHIFTS) fraction_axis = constant_axis;

    uint fractions[SLOTS];
    uint least_fraction = 0xffffffffu;
    FOR_BATCH(slot) {
        uint guess = fanout_guess(axis, SAMPLE_TYPE, values[slot]);
        bins[slot] = fanout_guessed_bin(constant_axis, guess);
        fractions[slot] = fanout_guessed_fraction(fraction_axis, guess) + slot;
        least_fraction = min(least_fraction, fractions[slot]);
    }
    bool is_trusted = axis.fraction_bits != 0u;
    uint greatest_doubtful = is_trusted ? fanout_near_edge(constant_axis) - 1u : 0xffffffffu;
    if (least_fraction <= greatest_doubtful) {
        if (is_trusted) {
            check_edges(constant_axis, values, fractions, least_fraction, bins);
        } else {
            search_in_turn(dimension, values, bins);
        }
    }
    return mark_reasons(axis, values, false, bins);
}

bool find_bins(Axis axis, uint dimension, out uint bins[SLOTS]) {
    uint values[SLOTS];
    FOR_BATCH(slot) values[slot] = samples[slot][dimension];
    if (SAMPLE_TYPE == CELL_SAMPLES) {
        bins = values;
        return greatest(bins) >= fanout_above;
    }
    if (!EXPECTS_SEARCH) return guess_bins(axis, dimension, values, bins);
    return search_side_by_side(axis, values, bins);
}

void locate_batch(Axis x_axis, Axis y_axis, uint present) {
    has_reasons = find_bins(x_axis, 0u, cells);
    if (DIMENSIONS == 2u) {
        uint rows[SLOTS];
        if (find_bins(y_axis, 1u, rows)) has_reasons = true;
        if (has_reasons) {
            FOR_BATCH(slot) cells[slot] = fanout_cell_or_reason(x_axis.bins, cells[slot], rows[slot]);
        } else {
            FOR_BATCH(slot) cells[slot] += rows[slot] * x_axis.bins;
        }
    }
    has_reasons = has_reasons || present != WHOLE_BATCH;
    if (has_reasons) tally_batch(present);
}

void locate_blocks(uvec2 blocks) {
    request_batch(blocks.x);
    Axis x_axis = load_axis(0u);
    Axis y_axis = load_axis(DIMENSIONS - 1u);
    prepare_to_consume();
    for (uint block = blocks.x; block < blocks.y; block++) {
        locate_batch(x_axis, y_axis, receive_batch(block));
        // The next batch is on its way while this one is counted.
        request_batch(min(block + 1u, blocks.y - 1u));
        consume_batch(block);
    }
}
