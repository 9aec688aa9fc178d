// Indirect grids for the plain peers: rows of groups, since a dimension may hold only 65,535.

layout(constant_id = 0) const uint longest_row = 65535;

struct Grid {
    uint x, y, z;
};

Grid grid_of(uint groups) {
    uint rows = groups / longest_row + 1;
    return Grid((groups + rows - 1) / rows, rows, 1);
}

// The last row may hold a few groups more than were asked for.
uint group_index() {
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}
