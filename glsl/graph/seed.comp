#version 450
// Writes a few words that the host has worked out: a small input, as `feed.comp` would leave it, in
// half the time.

layout(local_size_x = 16) in;
layout(std430) buffer FanoutMemory { uint fanout_words[]; };

// Each is an address and a value. The host repeats one to fill the list.
layout(push_constant) uniform Seed { uvec2 words[16]; };

void main() {
    uvec2 word = words[gl_LocalInvocationIndex];
    atomicExchange(fanout_words[word.x], word.y);
}
