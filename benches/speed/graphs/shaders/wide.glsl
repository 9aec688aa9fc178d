// The rule of the wide workloads. `Shape` in wide.rs gives the macros their meaning.
#extension GL_EXT_control_flow_attributes : require
#include "pcg.glsl"

#define LEAVES_KEPT 0
#define LEAVES_BROADCAST 1
#define LEAVES_COALESCED 2

// A key, the levels that may follow, and words that depend on every ancestor.
struct Twig {
    uint words[WORDS];
};

layout(binding = 0, std430) buffer Checksum { uint checksum; };

bool is_leaf(Twig twig) {
    return twig.words[1] == 0;
}

uint child_count(Twig twig) {
    return 1 + pcg(twig.words[0]) % FAN_OUT;
}

Twig child(Twig parent, uint number) {
    Twig twig;
    uint key = pcg(FAN_OUT * parent.words[0] + number + 1), height = parent.words[1] - 1;
    twig.words[0] = key;
    twig.words[1] = number == 0 ? height : height - min(height, LAG);
    [[unroll]] for (uint word = 2; word < WORDS; word++) {
        twig.words[word] = (parent.words[word] ^ key) * (2 * word + 1);
    }
    return twig;
}

uint word_sum(Twig twig) {
    uint sum = 0;
    [[unroll]] for (uint word = 0; word < WORDS; word++) {
        sum += twig.words[word];
    }
    return sum;
}

// Summing a few records whole keeps the compiler from dropping the words that nothing else reads.
void visit(Twig twig) {
    if (twig.words[0] % 1024 == 0) {
        atomicAdd(checksum, word_sum(twig));
    }
}

#if LEAVES == LEAVES_BROADCAST
// A group works on one leaf, and one thread in 1024 adds a value that only it can know.
void spread(Twig leaf, uint thread) {
    uint value = pcg(word_sum(leaf) + thread);
    if (value % 1024 == 0) {
        atomicAdd(checksum, value);
    }
}
#elif LEAVES == LEAVES_COALESCED
shared uint batch_sum;

// A group adds up its threads' values, for one global atomic.
void gather(uint value, uint thread) {
    if (thread == 0) batch_sum = 0;
    barrier();
    atomicAdd(batch_sum, value);
    barrier();
    if (thread == 0) atomicAdd(checksum, batch_sum);
}
#endif
