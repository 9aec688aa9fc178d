// A float for each cell, and what is known of them all. Mirrors src/histogram/scaling.rs.

const uint LEVELS = 16384u;
// The bits of an empty cell's value.
const uint EMPTY = 0xffffffffu;

layout(std430) buffer Summary {
    uint inverted_least_key;
    uint greatest_key;
    uvec2 binned;
    // For each level, first the cells on it, and then the cells on it or below.
    uint level_cells[LEVELS];
    uint value_bits[];
};

layout(push_constant) uniform Cells {
    uint band_start;
    uint band_cells;
    uint columns;
    uint rows;
};

const uint CELLS_PER_INVOCATION = 16u;

// Visits the workgroup's cells of the band, counted from its start.
#define FOR_CELLS(cell)                                                                               \
    for (uint cell = gl_WorkGroupID.x * CELLS_PER_INVOCATION * GROUP_SIZE + gl_LocalInvocationIndex; \
         cell < min((gl_WorkGroupID.x + 1u) * CELLS_PER_INVOCATION * GROUP_SIZE, band_cells);         \
         cell += GROUP_SIZE)

// Levels are even steps of the key, which for floats is nearly a logarithm.
uint level_of(uint bits) {
    uint least_key = ~inverted_least_key;
    int shift = max(findMSB(greatest_key - least_key) + 1 - findMSB(LEVELS), 0);
    return (fanout_sample_key(fanout_f32_samples, bits) - least_key) >> shift;
}
