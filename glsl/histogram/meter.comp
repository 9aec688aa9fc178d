// Percentiles and trimmed means of a 1D histogram, one for each workgroup. Samples are taken as
// evenly spread in their bin; those below and above the axis as lying at its ends.
#version 450
#pragma kernel Percentile
#pragma kernel TrimmedMean
#include "common.glsl"
#include "prefix.glsl"
#include "spans.glsl"

layout(std430) writeonly buffer Results { float results[]; };

// Mirrors `Query` in src/histogram/meter.rs.
layout(push_constant) uniform Query {
    uint first_result;
    // Shares of the samples, in units of 2^-31: one for each percentile, or a mean's two ends.
    uint fractions[24];
};

shared vec2 partial_sums[GROUP_SIZE];

// Entry 0 is the samples below the axis, then come the bins, then the samples above.
uvec2 entry_count(uint entry) {
    if (entry == 0u) return header.unbinned[fanout_below - fanout_above];
    return entry > load_axis(0u).bins ? header.unbinned[0] : count_of(entry - 1u);
}

vec2 entry_span(uint entry) {
    if (entry == 0u) return vec2(load_axis(0u).low, 0.0);
    return entry > load_axis(0u).bins ? vec2(load_axis(0u).high, 0.0) : span_of(load_axis(0u), entry - 1u);
}

uvec2 own_entries() {
    return share_of(load_axis(0u).bins + 2u, gl_LocalInvocationIndex, GROUP_SIZE);
}

// Returns the samples before this invocation's entries.
uvec2 scan_counts(out uvec2 total) {
    uvec2 entries = own_entries();
    uvec2 own = uvec2(0u);
    for (uint entry = entries.x; entry < entries.y; entry++) own = add_wide(own, entry_count(entry));
    return sum_before(own, total);
}

// A place among the sorted samples. Floats would lose the few outliers of a large total.
struct Rank {
    uvec2 whole;
    float rest;
};

Rank rank_at(uint fraction, uvec2 total) {
    uvec2 high, low;
    umulExtended(total, uvec2(fraction), high, low);
    uvec2 upper = add_wide(uvec2(high.x, 0u), uvec2(low.y, high.y));
    uvec2 whole = (upper << 1) | (uvec2(low.x, upper.x) >> 31);
    return Rank(whole, ldexp(float(low.x & ~fanout_sign_bit), -31));
}

// How far the rank lies past `count` samples; 0 if it does not.
float distance_past(Rank rank, uvec2 count) {
    uvec2 gap = add_wide(add_wide(rank.whole, ~count), uvec2(1u, 0u));
    return gap.y >= fanout_sign_bit ? 0.0 : wide_to_float(gap) + rank.rest;
}

void Percentile() {
    uvec2 total;
    uvec2 before = scan_counts(total);
    uint result = first_result + gl_WorkGroupID.x;
    if (total == uvec2(0u) && gl_LocalInvocationIndex == 0u) results[result] = load_axis(0u).low;

    Rank rank = rank_at(fractions[gl_WorkGroupID.x], total);
    // The very first place belongs to the first entry that holds a sample.
    if (fractions[gl_WorkGroupID.x] == 0u) rank.rest = 1e-20;
    uvec2 entries = own_entries();
    for (uint entry = entries.x; entry < entries.y; entry++) {
        uvec2 count = entry_count(entry);
        float depth = distance_past(rank, before);
        before = add_wide(before, count);
        if (depth > 0.0 && distance_past(rank, before) == 0.0) {
            vec2 span = entry_span(entry);
            results[result] = span.x + span.y * min(depth / wide_to_float(count), 1.0);
        }
    }
    check_loops_ran_whole();
}

void TrimmedMean() {
    uvec2 total;
    uvec2 before = scan_counts(total);
    Rank first = rank_at(fractions[0], total);
    Rank last = rank_at(fractions[1], total);
    float samples = max(wide_to_float(total), 1.0);
    float half_low = 0.5 * load_axis(0u).low;

    // The share of the samples that is kept, and that share times half its height above the low end.
    vec2 sums = vec2(0.0);
    uvec2 entries = own_entries();
    for (uint entry = entries.x; entry < entries.y; entry++) {
        uvec2 count = entry_count(entry);
        float size = wide_to_float(count);
        vec2 kept = min(vec2(distance_past(first, before), distance_past(last, before)), size);
        before = add_wide(before, count);
        if (kept.y > kept.x) {
            vec2 span = entry_span(entry);
            float half_height = (0.5 * span.x - half_low) + span.y * ((kept.x + kept.y) / (4.0 * size));
            sums += (kept.y - kept.x) / samples * vec2(1.0, half_height);
        }
    }

    uint index = gl_LocalInvocationIndex;
    partial_sums[index] = sums;
    for (uint reach = GROUP_SIZE / 2u; reach != 0u; reach /= 2u) {
        barrier();
        if (index < reach) partial_sums[index] += partial_sums[index + reach];
    }
    if (index == 0u) {
        sums = partial_sums[0];
        results[first_result] = 2.0 * (half_low + (sums.x > 0.0 ? sums.y / sums.x : 0.0));
    }
    check_loops_ran_whole();
}
