// The tree and chain workloads in CUDA: one kernel a level on a fixed grid, with a block scan, one
// atomic a block and records staged in shared memory, replayed as a CUDA graph. Several block and
// grid sizes are tried, and the best is printed as a line of JSON for `speed --merge`.

#include <cub/block/block_scan.cuh>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <vector>

#define CHECK(call)                                                                    \
    do {                                                                               \
        cudaError_t status = (call);                                                   \
        if (status != cudaSuccess) {                                                   \
            std::fprintf(stderr, "%s failed: %s\n", #call, cudaGetErrorString(status)); \
            std::exit(1);                                                              \
        }                                                                              \
    } while (false)

constexpr uint32_t most_children = 4;
constexpr uint32_t most_levels = 65;

struct alignas(16) Record {
    uint32_t key, level, parent_key, child_number;
};

struct Shape {
    const char *name;
    uint32_t depth;
    bool is_chain;
};

struct Totals {
    uint32_t checksum;
    uint32_t records[most_levels + 1];
};

constexpr Record root = {7, 0, 0, 0};

__host__ __device__ uint32_t pcg(uint32_t value) {
    value = value * 747796405u + 2891336453u;
    value = ((value >> ((value >> 28) + 4)) ^ value) * 277803737u;
    return (value >> 22) ^ value;
}

__host__ __device__ uint32_t child_count(Record record, Shape shape) {
    if (record.level == shape.depth) return 0;
    if (shape.is_chain) return 1;
    return record.level < 2 ? most_children : pcg(record.key) % (most_children + 1);
}

__host__ __device__ Record child(Record parent, uint32_t number) {
    return {pcg(4 * parent.key + number + 1), parent.level + 1, parent.key, number};
}

__host__ __device__ bool is_summed(Record record) { return record.key % 1024 == 0; }

__host__ __device__ uint32_t word_sum(Record record) {
    return record.key + record.level + record.parent_key + record.child_number;
}

template <int block_size>
__global__ void __launch_bounds__(block_size)
    expand(const Record *__restrict__ input, Record *__restrict__ output, Totals *totals,
           uint32_t level, Shape shape) {
    using Scan = cub::BlockScan<uint32_t, block_size, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scan;
    __shared__ Record staged[block_size * most_children];
    __shared__ uint32_t first_output;

    const uint32_t count = totals->records[level];
    for (uint32_t first = blockIdx.x * block_size; first < count; first += gridDim.x * block_size) {
        Record record = {};
        uint32_t children = 0;
        if (first + threadIdx.x < count) {
            record = input[first + threadIdx.x];
            children = child_count(record, shape);
            if (is_summed(record)) atomicAdd(&totals->checksum, word_sum(record));
        }
        if (level == shape.depth) continue;

        uint32_t offset, block_children;
        Scan(scan).ExclusiveSum(children, offset, block_children);
        if (threadIdx.x == 0) first_output = atomicAdd(&totals->records[level + 1], block_children);
        for (uint32_t number = 0; number < children; number++) {
            staged[offset + number] = child(record, number);
        }
        __syncthreads();
        // The scan's own barrier keeps the next round from overwriting what is read here.
        for (uint32_t index = threadIdx.x; index < block_children; index += block_size) {
            output[first_output + index] = staged[index];
        }
    }
}

void walk(Record record, Shape shape, Totals &totals) {
    totals.records[record.level]++;
    if (is_summed(record)) totals.checksum += word_sum(record);
    for (uint32_t number = 0, count = child_count(record, shape); number < count; number++) {
        walk(child(record, number), shape, totals);
    }
}

struct Run {
    Shape shape;
    Totals expected;
    Record *root, *queues[2];
    Totals *totals;
    cudaStream_t stream;
};

void check_result(const Run &run) {
    Totals found;
    CHECK(cudaMemcpy(&found, run.totals, sizeof found, cudaMemcpyDeviceToHost));
    if (found.checksum != run.expected.checksum ||
        !std::equal(found.records, found.records + most_levels + 1, run.expected.records)) {
        std::fprintf(stderr, "%s: wrong record counts or checksum\n", run.shape.name);
        std::exit(1);
    }
}

// Holds the stream while the host queues the timed work, so that launching it is not timed.
__global__ void reset_and_hold(Totals *totals) {
    *totals = {};
    totals->records[0] = 1;
    for (long long start = clock64(); clock64() - start < 200000;) {
    }
}

template <int block_size>
float median_microseconds(const Run &run, int blocks) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(run.stream, cudaStreamCaptureModeGlobal));
    for (uint32_t level = 0; level <= run.shape.depth; level++) {
        const Record *input = level == 0 ? run.root : run.queues[level % 2];
        expand<block_size><<<blocks, block_size, 0, run.stream>>>(
            input, run.queues[(level + 1) % 2], run.totals, level, run.shape);
    }
    CHECK(cudaStreamEndCapture(run.stream, &graph));
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph));

    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    constexpr int warm_up = 10, steady = 41;
    std::vector<float> milliseconds(warm_up + steady);
    for (float &time : milliseconds) {
        reset_and_hold<<<1, 1, 0, run.stream>>>(run.totals);
        CHECK(cudaEventRecord(start, run.stream));
        CHECK(cudaGraphLaunch(executable, run.stream));
        CHECK(cudaEventRecord(end, run.stream));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&time, start, end));
    }
    check_result(run);
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    std::sort(milliseconds.begin() + warm_up, milliseconds.end());
    return 1000 * milliseconds[warm_up + steady / 2];
}

float best_microseconds(Shape shape, int multiprocessors) {
    Run run = {shape};
    walk(root, shape, run.expected);
    const uint32_t *records = run.expected.records;
    const size_t widest = *std::max_element(records, records + most_levels);
    CHECK(cudaStreamCreate(&run.stream));
    CHECK(cudaMalloc(&run.totals, sizeof(Totals)));
    CHECK(cudaMalloc(&run.root, sizeof root));
    CHECK(cudaMemcpy(run.root, &root, sizeof root, cudaMemcpyHostToDevice));
    for (Record *&queue : run.queues) CHECK(cudaMalloc(&queue, widest * sizeof(Record)));

    float best = std::numeric_limits<float>::infinity();
    for (int blocks_each : {1, 2, 4, 8, 16}) {
        const int blocks = blocks_each * multiprocessors;
        best = std::min({best, median_microseconds<128>(run, blocks),
                         median_microseconds<256>(run, blocks),
                         median_microseconds<512>(run, blocks)});
    }

    for (Record *queue : run.queues) CHECK(cudaFree(queue));
    CHECK(cudaFree(run.root));
    CHECK(cudaFree(run.totals));
    CHECK(cudaStreamDestroy(run.stream));
    return best;
}

int main() {
    int multiprocessors;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    const Shape shapes[] = {{"tree(8)", 8, false},   {"tree(16)", 16, false},
                            {"tree(20)", 20, false}, {"tree(23)", 23, false},
                            {"chain", 64, true}};
    for (Shape shape : shapes) {
        std::printf("{\"workload\": \"%s\", \"contender\": \"CUDA\", \"time_us\": %.2f}\n",
                    shape.name, best_microseconds(shape, multiprocessors));
    }
}
