// How invocations and workgroups come to see each other's writes to buffers.
//
// The extension stays on: the user's functions come after this, and may have asked for it too.
#extension GL_KHR_memory_scope_semantics : enable

// A barrier for a workgroup's buffers and shared memory. `groupMemoryBarrier` would cover images too,
// which is slower.
void fanout_meet() {
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

// Adds `arrivals` to the count at `word`, and is true if that makes `expected`. The caller then sees what the
// earlier callers wrote or saw in coherent buffers. `fanout_meet` before and after extends both to their
// workgroups.
bool fanout_arrives_last(uint word, uint arrivals, uint expected) {
    memoryBarrier(gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    bool is_last = atomicAdd(fanout_words[word], arrivals) + arrivals == expected;
    if (is_last) {
        memoryBarrier(gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
    }
    return is_last;
}
