// Writes a histogram's axes, and may empty it too: a second dispatch would cost a small frame more
// than its samples do. The first workgroup describes the axes, the next find the keys of the linear
// ones' edges, and the rest zero the counts. The host writes the tables of listed axes.
#version 450
#define FANOUT_TABLE_ACCESS
#include "common.glsl"
#include "exact.glsl"

#define stored_axes fanout_axes_of_counts

// Mirror `AxisRequest` and its kinds in src/histogram/state.rs.
const uint HALF_OPEN = 0u;
const uint CLOSED = 1u;
const uint AUTOMATIC = 2u;
const uint LISTED = 3u;

struct AxisRequest {
    uvec2 low;
    uvec2 high;
    // The kind in 4 bits; then a listed axis's `hint_shift` and `search_steps` in 6, and `last_hint`.
    uint small_fields;
    // 0 for the y axis of a 1D histogram.
    uint bins;
    uint keys_start;
    uint first_key;
    vec2 rounded_ends;
    // The bits of `high - low`, and of how far the first sample lies past `low`.
    uint width;
    uint lead;
    uint edge_step;
    // For listed and even axes.
    uint reachable_edges;
    // For listed axes.
    uint hint_origin;
    // 0 leaves the counts as they are. Only the x axis's is read.
    uint clear_serial;
};

layout(push_constant) uniform Request {
    AxisRequest x_request;
    AxisRequest y_request;
};

layout(constant_id = 2) const uint SAMPLE_TYPE = 0;

// False where the host has the counts filled with zeros instead.
layout(constant_id = 3) const bool CLEARS_COUNTS = true;
// False if no axis is automatic. This kernel's time goes into fetching its instructions.
layout(constant_id = 4) const bool FITS_AXES = true;

layout(std430) writeonly buffer CountQuads { uvec4 count_quads[]; };

// Mirror `PLANE_GRAIN` and `CLEARED_WORDS_PER_INVOCATION` in src/histogram/grid.rs.
const uint PLANE_GRAIN = 64u;
const uint QUADS_PER_INVOCATION = 4u;

uint kind_of(uint small_fields) {
    return small_fields & 0xfu;
}

float value_of(uint key) {
    uint bits = fanout_sample_bits(SAMPLE_TYPE, key);
    if (SAMPLE_TYPE == fanout_f32_samples) return uintBitsToFloat(bits);
    return SAMPLE_TYPE == fanout_i32_samples ? float(int(bits)) : float(bits);
}

AxisRequest request_for(uint axis) {
    AxisRequest request = x_request;
    if (axis == 1u) request = y_request;
    if (FITS_AXES && kind_of(request.small_fields) == AUTOMATIC) {
        uvec2 extent = uvec2(~header.extents[axis].x, header.extents[axis].y);
        if (extent.x > extent.y) extent = uvec2(fanout_sample_key(SAMPLE_TYPE, 0u));
        request.low = key_to_double(SAMPLE_TYPE, extent.x);
        request.high = key_to_double(SAMPLE_TYPE, extent.y);
        request.first_key = extent.x;
        request.rounded_ends = vec2(value_of(extent.x), value_of(extent.y));
        precise float width = request.rounded_ends.y - request.rounded_ends.x;
        request.width = floatBitsToUint(SAMPLE_TYPE == fanout_f32_samples ? width : float(extent.y - extent.x));
        request.lead = 0u;
    }
    return request;
}

uint edge_key(AxisRequest request, uint edge, out bool exists) {
    Real place = divide(weighted_sum(request.low, request.bins - edge, request.high, edge), request.bins);
    // Constant data gives a range of one value, which belongs to the first bin.
    bool strictly = request.low == request.high ? edge != 0u : edge == request.bins && kind_of(request.small_fields) != HALF_OPEN;
    return first_key_from(SAMPLE_TYPE, place, strictly, exists);
}

uint even_edge_key(AxisRequest request, uint edge) {
    bool is_past_closed_end = edge == request.bins && kind_of(request.small_fields) == CLOSED;
    return fanout_stepped_key(SAMPLE_TYPE, request.first_key, request.edge_step, edge) + uint(is_past_closed_end);
}

void write_edge(uint axis, uint edge) {
    AxisRequest request = request_for(axis);
    if (request.edge_step != 0u) {
        tables[request.keys_start + edge] = even_edge_key(request, edge);
        return;
    }
    bool exists;
    tables[request.keys_start + edge] = edge_key(request, edge, exists);
    if (SAMPLE_TYPE == fanout_f32_samples) return;

    bool next_exists = false;
    if (edge < request.bins) edge_key(request, edge + 1u, next_exists);
    if (exists ? !next_exists : edge == 0u) stored_axes[axis].reachable_edges = edge + uint(exists);
}

void describe(uint axis) {
    AxisRequest request = request_for(axis);
    if (request.bins == 0u) return;
    // Outside these widths the guess would meet denormals or overflow.
    const uint least_width = (127u - 90u) << fanout_mantissa_bits;
    const uint greatest_width = (127u + 120u) << fanout_mantissa_bits;
    bool is_listed = kind_of(request.small_fields) == LISTED;
    bool can_guess = !is_listed && request.width >= least_width && request.width <= greatest_width
        && request.lead <= request.width;

    int bin_bits = findMSB(request.bins - 1u) + 1;
    int fraction_bits = int(fanout_mantissa_bits) - bin_bits;
    int error_bits = findMSB(fanout_guess_error);
    precise float scale = can_guess ? ldexp(float(request.bins), -bin_bits) / uintBitsToFloat(request.width) : 0.0;
    precise float bias = uintBitsToFloat(fanout_one_bits + fanout_guess_error / 2u);
    if (can_guess) bias += uintBitsToFloat(request.lead) * scale;
    uint search_steps = 1 + (can_guess ? max(error_bits - fraction_bits, 0) : findMSB(request.bins));
    if (is_listed) search_steps = bitfieldExtract(request.small_fields, 10, 6);
    uint origin = can_guess ? fanout_sample_bits(SAMPLE_TYPE, request.first_key) : 0u;
    uint trusted_bits = can_guess && fraction_bits > error_bits + 1 ? fraction_bits : 0;

    // The reverse of `fanout_unpack_axis`.
    stored_axes[axis].quads[0] = uvec4(origin, floatBitsToUint(vec2(scale, bias)), trusted_bits);
    stored_axes[axis].quads[1] = uvec4(request.bins, request.first_key, request.edge_step, even_edge_key(request, request.bins));
    stored_axes[axis].quads[2] = uvec4(request.keys_start, search_steps, is_listed, request.hint_origin);
    stored_axes[axis].quads[3] = uvec4(bitfieldExtract(request.small_fields, 4, 6), request.small_fields >> 16, floatBitsToUint(request.rounded_ends));
    if (is_listed || request.edge_step != 0u) stored_axes[axis].reachable_edges = request.reachable_edges;
}

uint edges_to_find(uint kind, uint bins) {
    return kind == LISTED || bins == 0u ? 0u : bins + 1u;
}

uint plane_words() {
    return divide_up(x_request.bins * max(y_request.bins, 1u), PLANE_GRAIN) * PLANE_GRAIN;
}

void clear_header() {
    header.unbinned = uvec2[4](uvec2(0u), uvec2(0u), uvec2(0u), uvec2(0u));
    header.faults = 0u;
    header.clear_serial = x_request.clear_serial;
    header.sample_type = SAMPLE_TYPE;
    header.dimensions = y_request.bins == 0u ? 1u : 2u;
    header.high_words_start = plane_words();
}

void clear_counts(uint group) {
    uint plane_quads = plane_words() / 4u;
    uint first = group * QUADS_PER_INVOCATION * GROUP_SIZE + gl_LocalInvocationIndex;
    uint end = min(first + QUADS_PER_INVOCATION * GROUP_SIZE, plane_quads);
    bool has_carried = header.has_carried != 0u;
    [[dont_unroll]] for (uint quad = first; quad < end; quad += GROUP_SIZE) count_quads[quad] = uvec4(0u);
    if (!has_carried) return;
    [[dont_unroll]] for (uint quad = first; quad < end; quad += GROUP_SIZE) count_quads[plane_quads + quad] = uvec4(0u);
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    uint x_edges = edges_to_find(kind_of(x_request.small_fields), x_request.bins);
    uint edges = x_edges + edges_to_find(kind_of(y_request.small_fields), y_request.bins);
    uint first_clearing_group = 1u + divide_up(edges, GROUP_SIZE);
    uint edge = index - GROUP_SIZE;
    if (edge < edges) {
        write_edge(uint(edge >= x_edges), edge < x_edges ? edge : edge - x_edges);
    } else if (gl_WorkGroupID.x >= first_clearing_group) {
        if (CLEARS_COUNTS) clear_counts(gl_WorkGroupID.x - first_clearing_group);
    } else if (index < 2u) {
        describe(index);
        if (index == 0u && x_request.clear_serial != 0u) clear_header();
    }
}
