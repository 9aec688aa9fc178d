#version 450
// Turns the count of an append buffer into the arguments of an indirect command.

#pragma kernel WriteArguments size(1)
#pragma kernel WriteGrid size(1)

readonly buffer Counter { uint count; };
writeonly buffer Arguments { uint arguments[]; };

// Mirrors `Grid` in src/kernel/grid.rs, with the launch that covers it.
writeonly buffer Plan {
    uvec3 threads;
    uvec3 groups;
    uvec3 launch;
} plan;

layout(push_constant) uniform Settings {
    uvec4 pattern;
    uint pattern_length;
    uint counted_word;
    uint capacity;
    uint items_per_group;
    uint longest_row;
};

uint divide_up(uint dividend, uint divisor) {
    return dividend / divisor + uint(dividend % divisor != 0u);
}

// A kernel can write the counter like any other buffer, so it is not trusted to be in range.
uint item_count() {
    return min(count, capacity);
}

void WriteArguments() {
    for (uint word = 0u; word < pattern_length; word++) {
        arguments[word] = word == counted_word ? divide_up(item_count(), items_per_group) : pattern[word];
    }
}

void WriteGrid() {
    uint group_count = divide_up(item_count(), items_per_group);
    uint rows = max(divide_up(group_count, longest_row), 1u);
    plan.threads = uvec3(item_count(), 1u, 1u);
    plan.groups = uvec3(group_count, 1u, 1u);
    plan.launch = uvec3(divide_up(group_count, rows), rows, 1u);
}
