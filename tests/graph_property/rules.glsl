// What every random graph starts with. `rules.rs` is its twin on the CPU.
#include <fanout/graph.glsl>

struct Tally { uint visits, checksum, launches, accepted; };
layout(std430) buffer Tallies { Tally tallies[]; };
// Of 256 launches, how many use a budget.
layout(push_constant) uniform Workload { uint activity; };

// A launch sets it before it sends and reads it afterwards, so it must be the launch's own.
uint carried = 7u;
shared uint group_sum;

uint hash(uint value) {
    value = (value ^ value >> 16) * 0x7feb352du;
    value = (value ^ value >> 15) * 0x846ca68bu;
    return value ^ value >> 16;
}

uint seed_of(uint node, uint key) {
    uint levels = 8191u * fanout_depth() + 131071u * fanout_remaining_levels();
    return hash(key + 31u * node + 524287u * fanout_member() + levels);
}

uint weigh(uvec3 id) {
    return id.x + 1009u * id.y + 1000003u * id.z;
}

void visit(uint node, uint value) {
    atomicAdd(tallies[node].visits, 1u);
    atomicAdd(tallies[node].checksum, hash(value));
}

uint wanted(uint roll, uint most, uint excess) {
    if ((roll & 255u) >= activity) {
        return 0u;
    }
    return excess != 0u && (roll >> 16 & 3u) == 0u ? most + excess : 1u + (roll >> 8) % most;
}

// How many of `count` things fall to one of `senders`. It must not wrap for a sender past the last:
// older lavapipe runs the loops of a subgroup's unused lanes too.
uint share(uint count, uint sender, uint senders) {
    return sender < count ? (count - sender + senders - 1u) / senders : 0u;
}

// Records that may be lost are alike, so that it does not matter which are.
uint child_key(uint roll, uint child, bool alike) {
    return hash(roll + 1u + (alike ? 0u : child));
}

uvec3 grid_for(uint key, uvec3 spread) {
    uvec3 grid = 1u + (uvec3(key >> 8, key >> 14, key >> 20) & 63u) % spread;
    return (key & 15u) == 0u ? grid * uvec3(notEqual(uvec3(key % 3u), uvec3(0u, 1u, 2u))) : grid;
}

uint payload_word(uint key, uint word) {
    return key * (2u * word + 3u);
}
