#version 450
#include <fanout/graph.glsl>
#include "classify.glsl"

#pragma node Classify coalescing entry size(128) batch(128) record(Item)
#pragma output Classify -> Shade max(128)
void Classify(uint count) {
    if (gl_LocalInvocationIndex < count) {
        Item item = fanout_record(gl_LocalInvocationIndex);
        fanout_send(Shade, material_of(item), item);
    }
}

#pragma node Shade[100] thread
void Shade(Item item) {
    shade(fanout_member(), item);
}
