// What every pass over samples is told. Mirrors `Job` in src/histogram/feed.rs.
layout(push_constant) uniform Job {
    // The samples of this pass, at most; and how many of the call's came before them.
    uint sample_limit;
    uint samples_before;
    bool count_is_on_gpu;
    uint cell_count;
    // For each column: its first word in its binding, and the words from one sample to the next.
    uvec2 first_words;
    uvec2 strides;
    uvec2 region_origin;
    uvec2 region_size;
    // The blocks that each tile's run of the partition buffer has room for.
    uint block_capacity;
    // See tiles.glsl. As constants these would turn into shifts, whose units are the busiest.
    uint tile_count;
    uint cell_factor;
    uint line_factor;
    uint unshuffle_factor;
    // The cells whose weights are bound.
    uint band_start;
    uint band_cells;
    uint first_weight_word;
    uint weight_stride;
};

// The samples that an invocation handles at once, so that their loads and atomics overlap. A batch
// fills every slot, or else only the first.
#define SLOTS 8u
layout(constant_id = 20) const uint BATCH = SLOTS;

// No compiler can know that these kernels are dispatched one workgroup deep.
uint hidden_zero() {
    return gl_NumWorkGroups.z - 1u;
}

// 1 hides the length of a batch, which keeps its loops from being unrolled. SwiftShader takes
// minutes to compile them otherwise.
layout(constant_id = 21) const uint KEEPS_LOOPS = 0;
#define FOR_BATCH(slot) [[unroll]] for (uint slot = 0u; slot < BATCH + KEEPS_LOOPS * hidden_zero(); slot++)

const uint BLOCK_SAMPLES = GROUP_SIZE * BATCH;
const uint WHOLE_BATCH = (1u << BATCH) - 1u;

// Visits the slots whose bits are set, and clears them. For rare work this beats a branch for each
// slot, since a subgroup's few cases then run side by side.
#define FOR_SLOTS(slot, bits) for (uint slot = findLSB(bits); bits != 0u; bits &= bits - 1u, slot = findLSB(bits))

// Indexing by a variable would move the array from registers to memory.
uint pick(uint values[SLOTS], uint slot) {
    bvec3 upper = notEqual(uvec3(slot) & uvec3(4u, 2u, 1u), uvec3(0u));
    uvec4 four = mix(uvec4(values[0], values[1], values[2], values[3]), uvec4(values[4], values[5], values[6], values[7]), upper.xxxx);
    uvec2 two = mix(four.xy, four.zw, upper.yy);
    return mix(two.x, two.y, upper.z);
}

// The samples of this pass.
uint sample_count;

void find_sample_count() {
    sample_count = sample_limit;
    if (count_is_on_gpu) sample_count = min(max(header.gpu_sample_count, samples_before) - samples_before, sample_limit);
}

// Sets `sample_count`, and returns the workgroup's share of the blocks of samples, as (first, end).
uvec2 begin_job() {
    find_sample_count();
    return share_of(divide_up(sample_count, BLOCK_SAMPLES), gl_WorkGroupID.x, gl_NumWorkGroups.x);
}

// False while the host knows that no count can have reached 2^32.
layout(constant_id = 7) const bool MAY_CARRY = true;

void add_to_memory(uint cell, int amount) {
    if (MAY_CARRY) {
        fanout_add_to_cell_of_counts(cell, amount);
    } else {
        atomicAdd(count_words[cell], uint(amount));
    }
}
