#version 450
// Moves a range of words into a readback slot and leaves zeros behind. One dispatch does both,
// where a copy and a fill would need a barrier between them.

layout(std430) buffer Source { uint words[]; } source;
layout(std430) writeonly buffer Slot { uint words[]; } slot;
layout(push_constant) uniform Range {
    uint first_word;
    uint word_count;
};

#pragma kernel Drain size(128)
void Drain() {
    uint index = gl_GlobalInvocationID.x;
    if (index < word_count) {
        slot.words[index] = source.words[first_word + index];
        source.words[first_word + index] = 0;
    }
}
