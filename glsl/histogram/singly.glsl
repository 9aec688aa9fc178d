// Turns samples into cells one at a time. It is the least code, which matters for few samples, whose
// time goes into fetching instructions, and on a CPU, which runs both sides of every branch.
// The including file defines the three functions below.

// The samples that an invocation guesses before it searches for the uncertain ones among them: at
// most 32. With 1, it is made for a short wait rather than for little work.
layout(constant_id = 27) const uint STRETCH = 32;

// The bits of a float.
uint load_weight(uint index);
// For a sample with a cell and a finite weight.
void take_sample(uint cell, uint weight);
// For any other. `cell` may be the reason why it has none.
void set_apart(uint index, uint cell);

#ifdef PACKED
// The same range as `x_words`. A CPU pays for each load, whatever its width.
layout(std430) readonly buffer Pairs { uvec2 pairs[]; };
#endif

uvec2 load_whole(uint index) {
#ifdef PACKED
    if (DIMENSIONS == 2u) return pairs[first_words.x / 2u + index];
#endif
    return load_sample(index);
}

// `fanout_absent` unless the guess is certain, or its edge is quick to check.
uint guess_bin(Axis axis, uint bits) {
    uint guess = fanout_guess(axis, SAMPLE_TYPE, bits);
    uint bin = fanout_guessed_bin(axis, guess);
    bool is_near_edge = fanout_guessed_fraction(axis, guess) < fanout_near_edge(axis);
    bool knows_edge = STRETCH == 1u || axis.edge_step != 0u;
    uint edge_key = 0u;
    if (STRETCH != 1u) {
        edge_key = fanout_even_edge_key(axis, SAMPLE_TYPE, bin);
    } else if (is_near_edge) {
        edge_key = tables[axis.keys_start + min(bin, axis.bins)];
    }
    bin -= uint(all(bvec3(is_near_edge, knows_edge, fanout_sample_key(SAMPLE_TYPE, bits) < edge_key)));
    bvec4 doubts = bvec4(
        bin >= fanout_reachable_bins(axis, SAMPLE_TYPE),
        is_near_edge && !knows_edge,
        axis.fraction_bits == 0u,
        fanout_oddness(SAMPLE_TYPE, bits) > fanout_guessable_oddness(axis, SAMPLE_TYPE));
    return any(doubts) ? fanout_absent : bin;
}

uint guess_cell(Axis x_axis, Axis y_axis, uvec2 bits) {
    if (SAMPLE_TYPE == CELL_SAMPLES) return bits.x;
    return fanout_cell_or_reason(x_axis.bins, guess_bin(x_axis, bits.x), DIMENSIONS == 2u ? guess_bin(y_axis, bits.y) : 0u);
}

bool can_take(uint cell, uint weight) {
    return cell < fanout_above && fanout_is_finite(fanout_f32_samples, weight);
}

// False if the sample must be searched for or set apart.
bool take_by_guess(Axis x_axis, Axis y_axis, uint index, uvec2 bits) {
    uint weight = load_weight(index);
    uint cell = guess_cell(x_axis, y_axis, bits);
    bool is_certain = can_take(cell, weight);
    if (is_certain) take_sample(cell, weight);
    return is_certain;
}

void take_by_search(Axis x_axis, Axis y_axis, uint index) {
    uvec2 bits = load_whole(index);
    uint weight = load_weight(index);
    uint cell = SAMPLE_TYPE == CELL_SAMPLES ? bits.x : fanout_find_cell_of_counts(x_axis, y_axis, SAMPLE_TYPE, DIMENSIONS, bits);
    if (can_take(cell, weight)) {
        take_sample(cell, weight);
    } else {
        set_apart(index, cell);
    }
}

// Each sample is on its way while the axes load, or while the one before is taken.
void locate_each_at_once() {
    uint index = gl_GlobalInvocationID.x;
    uvec2 coming = load_whole(min(index, sample_limit - 1u));
    Axis x_axis = load_axis(0u);
    Axis y_axis = load_axis(DIMENSIONS - 1u);
    [[dont_unroll]] while (index < sample_count) {
        uvec2 bits = coming;
        uint next = index + gl_NumWorkGroups.x * GROUP_SIZE;
        coming = load_whole(min(next, sample_limit - 1u));
        if (!take_by_guess(x_axis, y_axis, index, bits)) take_by_search(x_axis, y_axis, index);
        index = next;
    }
}

void locate_in_stretches() {
    Axis x_axis = load_axis(0u);
    Axis y_axis = load_axis(DIMENSIONS - 1u);
    const uint block_samples = STRETCH * GROUP_SIZE;
    uint first = gl_WorkGroupID.x * block_samples + gl_LocalInvocationIndex;
    [[dont_unroll]] for (; first < sample_count; first += gl_NumWorkGroups.x * block_samples) {
        uint uncertain = 0u;
        uint turns = min(divide_up(sample_count - first, GROUP_SIZE), STRETCH);
        [[dont_unroll]] for (uint turn = 0u; turn < turns; turn++) {
            uint index = first + turn * GROUP_SIZE;
            uncertain |= uint(!take_by_guess(x_axis, y_axis, index, load_whole(index))) << turn;
        }
        FOR_SLOTS(turn, uncertain) take_by_search(x_axis, y_axis, first + turn * GROUP_SIZE);
    }
}

void locate_singly() {
    find_sample_count();
    if (STRETCH == 1u) {
        locate_each_at_once();
    } else {
        locate_in_stretches();
    }
}
