// The rule of the uneven broadcast: a task runs on its own number of groups of 64 threads.
#include "pcg.glsl"

struct Task {
    uint index, groups;
};

layout(binding = 0, std430) buffer Sums { uint sums[]; };

// Every group leaves a mark, and one thread in 1024 adds a value that only it can know.
void work(uint task, uint group, uint thread) {
    uint value = pcg(pcg(task) + 64 * group + thread);
    uint added = (value % 1024 == 0 ? value : 0) + (thread == 0 ? group + 1 : 0);
    if (added != 0) {
        atomicAdd(sums[task], added);
    }
}
