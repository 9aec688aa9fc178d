// Counts the cell that an invocation keeps meeting in a register. Flat image areas, sorted points
// and one overfull bin would otherwise send a whole subgroup's atomics to one address.
// The including file defines `add_run`.

uint run_cell = fanout_absent;
int run_length = 0;

void add_run(uint cell, int amount);

void flush_run() {
    if (run_cell < fanout_above && run_length != 0) add_run(run_cell, run_length);
    run_length = 0;
}

// Marks the cells that it has counted as absent.
void take_runs() {
    if (cells[0] == cells[1] && cells[0] != run_cell) {
        flush_run();
        run_cell = cells[0];
    }
    FOR_BATCH(slot) {
        if (cells[slot] == run_cell) {
            run_length++;
            cells[slot] = fanout_absent;
        }
    }
}
