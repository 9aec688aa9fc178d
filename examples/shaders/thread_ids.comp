#version 450
#pragma kernel RecordIds size(2, 2)

const int ID_COUNT = 8;

// In the order of `ID_NAMES` in thread_ids.rs.
buffer Cells { uint cells[][ID_COUNT]; };

void RecordIds() {
    uint width = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint cell = gl_GlobalInvocationID.x + width * gl_GlobalInvocationID.y;
    cells[cell] = uint[](
        cell,
        gl_WorkGroupID.x,
        gl_WorkGroupID.y,
        gl_LocalInvocationID.x,
        gl_LocalInvocationID.y,
        gl_GlobalInvocationID.x,
        gl_GlobalInvocationID.y,
        gl_LocalInvocationIndex
    );
}
