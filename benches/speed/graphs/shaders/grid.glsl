// Indirect grids for the plain peers: rows of groups, since a dimension may hold only 65,535.

layout(constant_id = 0) const uint longest_row = 65535;

struct Grid {
    uint x, y, z;
};

Grid grid_of(uint groups) {
    return Grid(min(groups, longest_row), groups / longest_row + 1, 1);
}

// The last row may hold more groups than were asked for.
uint group_index() {
    return gl_WorkGroupID.y * longest_row + gl_WorkGroupID.x;
}
