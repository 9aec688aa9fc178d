// Writes a histogram's axes. The first workgroup describes them; the others find the keys of the
// linear ones' edges, one for each invocation. The host writes the tables of listed axes.
#version 450
#include "common.glsl"
#include "exact.glsl"

// Mirror `AxisRequest` and its kinds in src/histogram/state.rs.
const uint HALF_OPEN = 0u;
const uint CLOSED = 1u;
const uint AUTOMATIC = 2u;
const uint LISTED = 3u;

struct AxisRequest {
    uvec2 low;
    uvec2 high;
    uint kind;
    uint bins;
    uint keys_start;
    uint spans_start;
    // The rest is for listed axes.
    uint hints_start;
    uint hint_origin;
    uint hint_shift;
    uint last_hint;
    uint search_steps;
    uint reachable_edges;
};

layout(push_constant) uniform Request {
    AxisRequest x_request;
    AxisRequest y_request;
    uint dimensions;
};

layout(constant_id = 2) const uint SAMPLE_TYPE = 0;

AxisRequest request_for(uint axis) {
    AxisRequest request = x_request;
    if (axis == 1u) request = y_request;
    if (request.kind == AUTOMATIC) {
        uvec2 extent = uvec2(~header.extents[axis].x, header.extents[axis].y);
        if (extent.x > extent.y) extent = uvec2(fanout_sample_key(SAMPLE_TYPE, 0u));
        request.low = key_to_double(SAMPLE_TYPE, extent.x);
        request.high = key_to_double(SAMPLE_TYPE, extent.y);
    }
    return request;
}

uint edge_key(AxisRequest request, uint edge, out bool exists) {
    Real place = divide(weighted_sum(request.low, request.bins - edge, request.high, edge), request.bins);
    // Constant data gives a range of one value, which belongs to the first bin.
    bool strictly = request.low == request.high ? edge != 0u : edge == request.bins && request.kind != HALF_OPEN;
    return first_key_from(SAMPLE_TYPE, place, strictly, exists);
}

void write_edge(uint axis, uint edge) {
    AxisRequest request = request_for(axis);
    bool exists;
    tables[request.keys_start + edge] = edge_key(request, edge, exists);
    if (SAMPLE_TYPE == fanout_f32_samples) return;

    bool next_exists = false;
    if (edge < request.bins) edge_key(request, edge + 1u, next_exists);
    if (exists ? !next_exists : edge == 0u) axes[axis].reachable_edges = edge + uint(exists);
}

void describe_linear(uint axis, AxisRequest request) {
    bool exists;
    uint first_key = first_key_from(SAMPLE_TYPE, to_real(request.low), false, exists);
    uint width = float_bits_from(difference(request.high, request.low));
    uint lead = float_bits_from(difference(key_to_double(SAMPLE_TYPE, first_key), request.low));
    // Outside these widths the guess would meet denormals or overflow.
    const uint least_width = (127u - 90u) << fanout_mantissa_bits;
    const uint greatest_width = (127u + 120u) << fanout_mantissa_bits;
    bool can_guess = exists && fanout_is_finite(SAMPLE_TYPE, fanout_sample_bits(SAMPLE_TYPE, first_key))
        && width >= least_width && width <= greatest_width && lead <= width;

    int bin_bits = findMSB(request.bins - 1u) + 1;
    int fraction_bits = int(fanout_mantissa_bits) - bin_bits;
    precise float scale = can_guess ? ldexp(float(request.bins), -bin_bits) / uintBitsToFloat(width) : 0.0;
    precise float bias = uintBitsToFloat(fanout_one_bits + fanout_guess_error / 2u);
    if (can_guess) bias += uintBitsToFloat(lead) * scale;
    int error_bits = findMSB(fanout_guess_error);

    axes[axis].first_key = first_key;
    axes[axis].guess_origin = can_guess ? fanout_sample_bits(SAMPLE_TYPE, first_key) : 0u;
    axes[axis].guess_scale = scale;
    axes[axis].guess_bias = bias;
    axes[axis].fraction_bits = can_guess && fraction_bits > error_bits + 1 ? fraction_bits : 0;
    axes[axis].search_steps = 1 + (can_guess ? max(error_bits - fraction_bits, 0) : findMSB(request.bins));
}

void describe(uint axis) {
    AxisRequest request = request_for(axis);
    axes[axis].bins = request.bins;
    axes[axis].keys_start = request.keys_start;
    axes[axis].hints_start = request.hints_start;
    axes[axis].hint_origin = request.hint_origin;
    axes[axis].hint_shift = request.hint_shift;
    axes[axis].last_hint = request.last_hint;
    axes[axis].spans_start = request.spans_start;
    axes[axis].low = uintBitsToFloat(float_bits_from(to_real(request.low)));
    axes[axis].high = uintBitsToFloat(float_bits_from(to_real(request.high)));
    if (request.kind == LISTED) {
        axes[axis].first_key = tables[request.keys_start];
        axes[axis].reachable_edges = request.reachable_edges;
        axes[axis].fraction_bits = 0u;
        axes[axis].search_steps = request.search_steps;
    } else {
        describe_linear(axis, request);
    }
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < dimensions) describe(index);
    if (index < GROUP_SIZE) return;

    uint edge = index - GROUP_SIZE;
    uint x_edges = x_request.kind == LISTED ? 0u : x_request.bins + 1u;
    uint y_edges = y_request.kind == LISTED || dimensions == 1u ? 0u : y_request.bins + 1u;
    if (edge < x_edges + y_edges) write_edge(uint(edge >= x_edges), edge < x_edges ? edge : edge - x_edges);
}
