// The usual hand-written expansion: for each level, one thread writes the indirect arguments, and
// then one thread a record runs `expand`, which appends with one atomicAdd a record.
//
// Define Record, and FIRST_BINDING as the first of three free bindings, before including this.
#include "grid.glsl"

layout(binding = FIRST_BINDING, std430) restrict buffer State {
    Grid grid;
    uint record_total;
    uint input_count;
    uint appended;
};
// Two views of one buffer, which holds the entry records and then two queues that take turns.
layout(binding = FIRST_BINDING + 1, std430) restrict readonly buffer Inputs { Record inputs[]; };
layout(binding = FIRST_BINDING + 2, std430) restrict writeonly buffer Outputs { Record outputs[]; };

layout(push_constant) uniform Level {
    uint level;
    uint last_level;
    uint entry_count;
    uint first_input;
    uint first_output;
    uint capacity;
};

const uint group_size = 256;

void expand(Record record);

void append(Record record) {
    uint slot = atomicAdd(appended, 1);
    if (slot < capacity) {
        outputs[first_output + slot] = record;
    }
}

#pragma kernel Prepare size(1)
void Prepare() {
    uint count = level == 0 ? entry_count : min(appended, capacity);
    grid = grid_of((count + group_size - 1) / group_size);
    if (level == 0) {
        record_total = count;
    } else {
        atomicAdd(record_total, count);
    }
    input_count = count;
    appended = 0;
}

#pragma kernel Expand size(256)
void Expand() {
    uint index = group_index() * group_size + gl_LocalInvocationIndex;
    // Loading the record before the count is known overlaps the two waits for memory.
    Record record = inputs[first_input + min(index, capacity - 1)];
    if (index < input_count) {
        expand(record);
    }
}
