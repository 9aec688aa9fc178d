// Frustum culling down a tree of boxes. A box outside the frustum ends there, one inside is drawn
// with no more tests, and only those that cross a plane are opened.
#version 450
#include <fanout/append.glsl>
#include <fanout/graph.glsl>

#define GROUP_OBJECTS 32

// The objects of a box lie together. Its second child follows its first, and a leaf has 0 for its first.
struct Bounds {
    vec3 centre;
    uint first_object;
    vec3 radii;
    uint object_count;
    uint first_child;
};

struct Object {
    vec3 centre;
    float radius;
    // Its place in the scene as given. The tree reorders the objects.
    uint instance;
};

// VkDrawIndexedIndirectCommand
struct Draw {
    uint index_count, instance_count, first_index;
    int vertex_offset;
    uint first_instance;
};

struct Range { uint groups, first, count; };

layout(std430) readonly buffer Boxes { Bounds boxes[]; };
layout(std430) readonly buffer Objects { Object objects[]; };
FANOUT_APPEND_BUFFER(Draw, draws)

layout(push_constant) uniform Camera {
    // Unit normals that point inwards, and offsets.
    vec4 planes[6];
    uint index_count;
};

// How far inside a plane a shape reaches: a box of `radii`, rounded off by `radius`.
float reach(vec4 plane, vec3 centre, vec3 radii, float radius) {
    return dot(plane.xyz, centre) + plane.w + dot(abs(plane.xyz), radii) + radius;
}

// With negative sizes, whether all of the shape is inside every plane.
bool reaches_inside_all(vec3 centre, vec3 radii, float radius) {
    return reach(planes[0], centre, radii, radius) >= 0.0 && reach(planes[1], centre, radii, radius) >= 0.0
        && reach(planes[2], centre, radii, radius) >= 0.0 && reach(planes[3], centre, radii, radius) >= 0.0
        && reach(planes[4], centre, radii, radius) >= 0.0 && reach(planes[5], centre, radii, radius) >= 0.0;
}

// The tree is balanced, so its depth is the logarithm of the number of leaves.
#pragma node Visit thread entry recursion(32)
#pragma output Visit -> Visit max(2)
#pragma output Visit -> DrawAll, TestEach max(1)
void Visit(uint index) {
    Bounds box = boxes[index];
    if (!reaches_inside_all(box.centre, box.radii, 0.0)) return;
    Range range = Range((box.object_count + GROUP_OBJECTS - 1) / GROUP_OBJECTS, box.first_object, box.object_count);
    if (reaches_inside_all(box.centre, -box.radii, 0.0)) {
        fanout_send(DrawAll, range);
    } else if (box.first_child == 0) {
        fanout_send(TestEach, range);
    } else {
        fanout_send(Visit, box.first_child);
        fanout_send(Visit, box.first_child + 1);
    }
}

void draw(Object object) {
    draws_append(Draw(index_count, 1, 0, 0, object.instance));
}

#pragma node DrawAll broadcasting size(GROUP_OBJECTS) grid(groups) max_grid(1048576)
void DrawAll(Range range) {
    if (gl_GlobalInvocationID.x < range.count) draw(objects[range.first + gl_GlobalInvocationID.x]);
}

// A leaf's objects fit one workgroup.
#pragma node TestEach broadcasting size(GROUP_OBJECTS) grid(1)
void TestEach(Range range) {
    if (gl_LocalInvocationIndex >= range.count) return;
    Object object = objects[range.first + gl_LocalInvocationIndex];
    if (reaches_inside_all(object.centre, vec3(0.0), object.radius)) draw(object);
}
