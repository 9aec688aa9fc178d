shared uvec2 running_sums[GROUP_SIZE];

// The 64-bit sum of `own` over the invocations before this one. The whole workgroup calls it.
uvec2 sum_before(uvec2 own, out uvec2 total) {
    uint index = gl_LocalInvocationIndex;
    running_sums[index] = own;
    barrier();
    for (uint reach = 1u; reach < GROUP_SIZE; reach *= 2u) {
        if (index >= reach) own = add_wide(own, running_sums[index - reach]);
        barrier();
        running_sums[index] = own;
        barrier();
    }
    total = running_sums[GROUP_SIZE - 1u];
    return index == 0u ? uvec2(0u) : running_sums[index - 1u];
}
