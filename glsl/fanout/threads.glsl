// The true size of a dispatch by threads, which runs in whole workgroups.
//
//     uvec3 fanout_thread_count()  the threads asked for; all that run, in a dispatch by groups
//     bool  fanout_in_bounds()     whether this thread is one of them
#ifndef FANOUT_THREADS_GLSL
#define FANOUT_THREADS_GLSL

// Filled by each dispatch. Mirrors `Grid` in src/kernel/grid.rs.
layout(std140) uniform fanout_Grid {
    uvec3 fanout_thread_limit;
};

// A macro, because gl_WorkGroupSize cannot be named before the size is declared.
#define fanout_thread_count() min(fanout_thread_limit, gl_NumWorkGroups * gl_WorkGroupSize)

bool fanout_in_bounds() {
    return all(lessThan(gl_GlobalInvocationID, fanout_thread_limit));
}

#endif
