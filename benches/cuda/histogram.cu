// CUB's histogram on the points of benches/speed/histograms. Prints one JSON row a workload.
#include <cub/device/device_histogram.cuh>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                                  \
    do {                                                                             \
        cudaError_t status = (call);                                                 \
        if (status != cudaSuccess) {                                                 \
            std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status));     \
            std::exit(1);                                                            \
        }                                                                            \
    } while (false)

constexpr int POINTS = 1 << 27;
constexpr int GROUP_SIZE = 256;
constexpr int WARM_UP_RUNS = 3;
constexpr int TIMED_RUNS = 9;
// CUB keeps a copy of the grid for each block, which for 4096 x 4096 comes to tens of gigabytes.
constexpr size_t MOST_SCRATCH_BYTES = size_t{8} << 30;

enum Distribution { UNIFORM, NORMAL, CLUSTERED, ONE_BIN };
constexpr const char* DISTRIBUTION_NAMES[] = {"uniform", "normal", "clustered", "one bin"};

__device__ float next_unit(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    state = ((state >> ((state >> 28) + 4u)) ^ state) * 277803737u;
    state ^= state >> 22;
    return ldexpf(static_cast<float>(state >> 8), -24);
}

__device__ float2 next_pair(unsigned& state) {
    float first = next_unit(state);
    return make_float2(first, next_unit(state));
}

__device__ float2 next_normal(unsigned& state, float2 centre, float deviation) {
    float2 pair = next_pair(state);
    float radius = deviation * sqrtf(-2.0f * logf(1.0f - pair.x));
    return make_float2(centre.x + radius * cospif(2.0f * pair.y), centre.y + radius * sinpif(2.0f * pair.y));
}

__global__ void generate(float2* points, Distribution distribution) {
    unsigned index = blockIdx.x * GROUP_SIZE + threadIdx.x;
    unsigned state = index;
    float2 point = next_pair(state);
    if (distribution == NORMAL) {
        point = next_normal(state, make_float2(0.5f, 0.5f), 0.1f);
    } else if (distribution == CLUSTERED) {
        unsigned peak = static_cast<unsigned>(64.0f * point.x * point.x * point.x);
        float2 place = next_pair(peak);
        point = next_normal(state, make_float2(0.1f + 0.8f * place.x, 0.1f + 0.8f * place.y), 0.004f);
    } else if (distribution == ONE_BIN) {
        point = make_float2(0.3f, 0.7f);
    }
    points[index] = point;
}

// -1 for a point off the grid.
struct CellOf {
    int side;

    __host__ __device__ int operator()(float2 point) const {
        int column = static_cast<int>(floorf(point.x * side));
        int row = static_cast<int>(floorf(point.y * side));
        bool inside = static_cast<unsigned>(column) < side && static_cast<unsigned>(row) < side;
        return inside ? row * side + column : -1;
    }
};

// Leaves every count at zero if it was right.
__global__ void take_away(const float2* points, CellOf cell_of, int* counts) {
    int cell = cell_of(points[blockIdx.x * GROUP_SIZE + threadIdx.x]);
    if (cell >= 0) atomicSub(&counts[cell], 1);
}

void measure(const float2* points, int side, Distribution distribution) {
    const int cells = side * side;
    int* counts;
    CHECK(cudaMalloc(&counts, cells * sizeof(int)));
    void* scratch = nullptr;
    size_t scratch_bytes = 0;
    auto run = [&] {
        auto samples = thrust::make_transform_iterator(points, CellOf{side});
        CHECK(cub::DeviceHistogram::HistogramEven(scratch, scratch_bytes, samples, counts, cells + 1, 0, cells, POINTS));
    };
    run();
    if (scratch_bytes > MOST_SCRATCH_BYTES) {
        std::fprintf(stderr, "CUB asks for %zu MiB at %dx%d; not run\n", scratch_bytes >> 20, side, side);
        CHECK(cudaFree(counts));
        return;
    }
    CHECK(cudaMalloc(&scratch, scratch_bytes));

    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    std::vector<float> times_ms(TIMED_RUNS);
    for (int turn = -WARM_UP_RUNS; turn < TIMED_RUNS; turn++) {
        CHECK(cudaEventRecord(start));
        run();
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        if (turn >= 0) CHECK(cudaEventElapsedTime(&times_ms[turn], start, end));
    }

    take_away<<<POINTS / GROUP_SIZE, GROUP_SIZE>>>(points, CellOf{side}, counts);
    std::vector<int> left(cells);
    CHECK(cudaMemcpy(left.data(), counts, cells * sizeof(int), cudaMemcpyDeviceToHost));
    if (std::any_of(left.begin(), left.end(), [](int count) { return count != 0; })) {
        std::fprintf(stderr, "wrong counts at %dx%d, %s\n", side, side, DISTRIBUTION_NAMES[distribution]);
        std::exit(1);
    }
    std::sort(times_ms.begin(), times_ms.end());
    std::printf("{\"workload\":\"%dx%d %s\",\"contender\":\"CUB\",\"time_us\":%.2f}\n", side, side,
                DISTRIBUTION_NAMES[distribution], 1000.0f * times_ms[TIMED_RUNS / 2]);
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    CHECK(cudaFree(scratch));
    CHECK(cudaFree(counts));
}

int main() {
    float2* points;
    CHECK(cudaMalloc(&points, POINTS * sizeof(float2)));
    for (Distribution distribution : {UNIFORM, NORMAL, CLUSTERED, ONE_BIN}) {
        generate<<<POINTS / GROUP_SIZE, GROUP_SIZE>>>(points, distribution);
        CHECK(cudaGetLastError());
        for (int side : {16, 64, 128, 256, 1024, 4096}) measure(points, side, distribution);
    }
    CHECK(cudaFree(points));
}
