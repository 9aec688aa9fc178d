// Append and consume buffers.
//
//     FANOUT_APPEND_BUFFER(vec2, points)
//
// declares one storage binding, to which the host sets an `AppendBuffer` under the name "points", and:
//
//     bool points_append(vec2 item)       false if the buffer is full; the refusal is counted
//     bool points_consume(out vec2 item)  false if the buffer is empty; the refusal is counted
//     uint points_count()                 the items held, as earlier dispatches left them
//     uint points_capacity()
//     vec2 points_items[]
//
// A `layout(set = 1, binding = 2)` may stand before the macro. One dispatch either appends to a
// buffer or consumes from it: doing both touches nothing outside the buffer, but may lose items.
#ifndef FANOUT_APPEND_GLSL
#define FANOUT_APPEND_GLSL

// Mirrors `Header` in src/kernel/append.rs. The refusals are 64-bit counts, low word first.
struct fanout_AppendHeader {
    uint count;
    uint overflows[2];
    uint underflows[2];
};

// The greatest offset alignment that a device may ask for, so the items can be bound alone.
#define FANOUT_APPEND_ITEMS_OFFSET 256

#define FANOUT_COUNT_REFUSAL(words) \
    if (atomicAdd(words[0], 1u) == 0xffffffffu) atomicAdd(words[1], 1u)

// A success is one atomic add of a constant at one address, the form that drivers merge across a
// subgroup. A refusal undoes its step, so the count strays from 0..=capacity only by the number of
// invocations in flight: it cannot wrap, and it is exact once the dispatch has ended.
#define FANOUT_APPEND_BUFFER(Item, name)                                   \
    layout(std430) buffer name {                                           \
        fanout_AppendHeader fanout_header_##name;                          \
        layout(offset = FANOUT_APPEND_ITEMS_OFFSET) Item name##_items[];   \
    };                                                                     \
    uint name##_capacity() {                                               \
        return uint(name##_items.length());                                \
    }                                                                      \
    uint name##_count() {                                                  \
        return min(fanout_header_##name.count, name##_capacity());         \
    }                                                                      \
    bool name##_append(Item fanout_item) {                                 \
        uint fanout_slot = atomicAdd(fanout_header_##name.count, 1u);      \
        if (fanout_slot < name##_capacity()) {                             \
            name##_items[fanout_slot] = fanout_item;                       \
            return true;                                                   \
        }                                                                  \
        atomicAdd(fanout_header_##name.count, ~0u);                        \
        FANOUT_COUNT_REFUSAL(fanout_header_##name.overflows);              \
        return false;                                                      \
    }                                                                      \
    bool name##_consume(out Item fanout_item) {                            \
        uint fanout_slot = atomicAdd(fanout_header_##name.count, ~0u) - 1u; \
        if (fanout_slot < name##_capacity()) {                             \
            fanout_item = name##_items[fanout_slot];                       \
            return true;                                                   \
        }                                                                  \
        atomicAdd(fanout_header_##name.count, 1u);                         \
        FANOUT_COUNT_REFUSAL(fanout_header_##name.underflows);             \
        return false;                                                      \
    }

#endif
