// The rule of the tree and chain workloads.
#include "pcg.glsl"

struct Branch {
    uint key, level, parent_key, child_number;
};

uint child_count(Branch branch, uint depth, bool is_chain) {
    if (branch.level == depth) {
        return 0;
    }
    return is_chain ? 1 : branch.level < 2 ? 4 : pcg(branch.key) % 5;
}

Branch child(Branch parent, uint number) {
    return Branch(pcg(4 * parent.key + number + 1), parent.level + 1, parent.key, number);
}

// Summing a few records whole keeps the compiler from dropping the words that nothing else reads.
bool is_summed(Branch branch) {
    return branch.key % 1024 == 0;
}

uint word_sum(Branch branch) {
    return branch.key + branch.level + branch.parent_key + branch.child_number;
}
