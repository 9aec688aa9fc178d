//! Which threads a dispatch runs, and the ids that they see.

use fanout::kernel::KernelError;
use fanout::{Headless, Kernels};

use crate::{kernel_error, kernels, support};

const IDS: &str = "
    #pragma kernel Ids size(2, 2)
    buffer Cells { uint cells[8][24]; };
    void Ids() {
        uint cell = gl_GlobalInvocationID.x + 6 * gl_GlobalInvocationID.y;
        uint ids[] = {
            cell, gl_WorkGroupID.x, gl_WorkGroupID.y, gl_LocalInvocationID.x, gl_LocalInvocationID.y,
            gl_GlobalInvocationID.x, gl_GlobalInvocationID.y, gl_LocalInvocationIndex
        };
        for (int kind = 0; kind < 8; kind++) cells[kind][cell] = ids[kind];
    }";

const COUNT: &str = "
    #include <fanout/threads.glsl>
    #pragma kernel Count size(4, 4)
    buffer Tally { uint launched, in_bounds; uint size[3]; } tally;
    void Count() {
        atomicAdd(tally.launched, 1);
        if (fanout_in_bounds()) atomicAdd(tally.in_bounds, 1);
        for (int axis = 0; axis < 3; axis++) atomicMax(tally.size[axis], fanout_thread_count()[axis]);
    }";

/// A device that runs at most five groups along each axis.
fn narrow_gpu() -> impl std::ops::Deref<Target = Headless> {
    support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.group_count = [5; 3])
    })
}

fn tally(
    gpu: &Headless,
    record: impl FnOnce(fanout::kernel::Dispatch<'_>, &mut fanout::Recorder) -> fanout::Result<()>,
) -> Vec<u32> {
    let kernels = kernels(gpu, COUNT);
    let (tally, count) = (
        gpu.buffer::<u32>(5).unwrap(),
        kernels.find("Count").unwrap(),
    );
    gpu.run(|recorder| record(kernels.dispatch(&count).with("tally", &tally), recorder))
        .unwrap();
    gpu.download(&tally).unwrap()
}

fn assert_id_grids(gpu: &Headless) {
    let kernels = kernels(gpu, IDS);
    let (cells, ids) = (
        gpu.buffer::<[u32; 24]>(8).unwrap(),
        kernels.find("Ids").unwrap(),
    );
    gpu.run(|recorder| {
        kernels
            .dispatch(&ids)
            .with("cells", &cells)
            .groups(recorder, [3, 2, 1])
    })
    .unwrap();
    let rows_of = |values: [u32; 4]| values.map(|value| [value; 6]).concat();
    let expected = [
        (0..24).collect(),
        [0, 0, 1, 1, 2, 2].repeat(4),
        rows_of([0, 0, 1, 1]),
        [0, 1, 0, 1, 0, 1].repeat(4),
        rows_of([0, 1, 0, 1]),
        [0, 1, 2, 3, 4, 5].repeat(4),
        rows_of([0, 1, 2, 3]),
        [0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3].repeat(2),
    ];
    assert_eq!(gpu.download(&cells).unwrap().concat(), expected.concat());
}

#[test]
fn each_thread_sees_its_group_local_and_global_ids() {
    assert_id_grids(&support::gpu());
}

#[test]
fn ids_are_the_same_when_the_grid_is_above_the_group_limit() {
    assert_id_grids(&support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.group_count = [2, 4, 1])
    }));
}

#[test]
fn a_dispatch_by_groups_runs_every_thread_of_every_group() {
    assert_eq!(
        tally(&support::gpu(), |dispatch, recorder| dispatch
            .groups(recorder, [3, 2, 1])),
        [96, 96, 12, 8, 1]
    );
}

#[test]
fn a_dispatch_by_threads_rounds_up_and_shows_its_true_size() {
    assert_eq!(
        tally(&support::gpu(), |dispatch, recorder| dispatch
            .threads(recorder, [9, 5, 2])),
        [192, 90, 9, 5, 2]
    );
    assert_eq!(
        tally(&narrow_gpu(), |dispatch, recorder| dispatch
            .threads(recorder, [41, 5, 1])),
        [352, 205, 41, 5, 1]
    );
}

#[test]
fn each_dispatch_of_a_frame_sees_its_own_size() {
    let gpu = narrow_gpu();
    let (mut counting, mut visiting) = (kernels(&gpu, COUNT), visits(&gpu));
    let (tally, visits) = (
        gpu.buffer::<u32>(5).unwrap(),
        gpu.buffer::<u32>(14).unwrap(),
    );
    counting.set("tally", &tally).unwrap();
    visiting.set("visits", &visits).unwrap();
    gpu.run(|recorder| {
        for threads in [2, 14, 4, 12] {
            counting
                .dispatch(&counting.find("Count")?)
                .threads(recorder, [threads, 1, 1])?;
            visiting
                .dispatch(&visiting.find("Visit")?)
                .threads(recorder, [threads, 1, 1])?;
        }
        Ok(())
    })
    .unwrap();
    assert_eq!(gpu.download(&tally).unwrap()[1], 32);
    assert_eq!(
        gpu.download(&visits).unwrap(),
        [4, 4, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1]
    );
}

#[test]
fn an_empty_dispatch_runs_nothing() {
    assert_eq!(
        tally(&support::gpu(), |dispatch, recorder| dispatch
            .threads(recorder, [4_000_000_000, 0, 1])),
        [0; 5]
    );
}

#[test]
fn an_indirect_dispatch_takes_its_groups_from_a_buffer() {
    let gpu = support::gpu();
    let arguments = gpu
        .buffer_from(&[7u32, 3, 2, 1])
        .unwrap()
        .slice(1..)
        .unwrap();
    assert_eq!(
        tally(&gpu, |dispatch, recorder| dispatch
            .indirect(recorder, &arguments)),
        [96, 96, 12, 8, 1]
    );
}

#[test]
fn an_indirect_dispatch_may_bind_its_own_arguments() {
    let gpu = support::gpu();
    let source = "layout(local_size_x = 1) in; buffer Words { uint words[]; }; void main() { atomicAdd(words[3], words[0]); }";
    let kernels = kernels(&gpu, source);
    let (words, main) = (
        gpu.buffer_from(&[5u32, 1, 1, 0]).unwrap(),
        kernels.find("main").unwrap(),
    );
    gpu.run(|recorder| {
        kernels
            .dispatch(&main)
            .with("words", &words)
            .indirect(recorder, &words)
    })
    .unwrap();
    assert_eq!(gpu.download(&words).unwrap()[3], 25);
}

fn visits(gpu: &Headless) -> Kernels {
    let source = "
        #pragma kernel Visit size(2)
        buffer Visits { uint visits[]; };
        void Visit() {
            uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
            bool agrees = id == gl_WorkGroupID * gl_WorkGroupSize + gl_LocalInvocationID;
            atomicAdd(visits[id.x + size.x * (id.y + size.y * id.z)], agrees ? 1 : 100);
        }";
    kernels(gpu, source)
}

#[test]
fn threads_above_the_group_limit_each_run_once_along_any_axis() {
    let gpu = support::floor_gpu();
    let kernels = visits(&gpu);
    let visit = kernels.find("Visit").unwrap();
    for threads in [[140_002, 1, 1], [2, 65_537, 2], [4, 1, 70_001]] {
        let total = threads.iter().product::<u32>() as usize;
        let visits = gpu.buffer::<u32>(total + 64).unwrap();
        gpu.run(|recorder| {
            kernels
                .dispatch(&visit)
                .with("visits", &visits)
                .threads(recorder, threads)
        })
        .unwrap();
        assert!(
            gpu.download(&visits).unwrap() == [vec![1; total], vec![0; 64]].concat(),
            "{threads:?}"
        );
    }
}

#[test]
fn shared_memory_and_barriers_work_above_the_group_limit() {
    let gpu = narrow_gpu();
    let source = "
        #pragma kernel Reverse size(4)
        buffer Values { uint values[]; };
        shared uint staged[4];
        void Reverse() {
            staged[gl_LocalInvocationIndex] = gl_GlobalInvocationID.x;
            barrier();
            values[gl_GlobalInvocationID.x] = staged[3 - gl_LocalInvocationIndex];
        }";
    let kernels = kernels(&gpu, source);
    let (values, reverse) = (
        gpu.buffer::<u32>(44).unwrap(),
        kernels.find("Reverse").unwrap(),
    );
    gpu.run(|recorder| {
        kernels
            .dispatch(&reverse)
            .with("values", &values)
            .groups(recorder, [11, 1, 1])
    })
    .unwrap();
    assert_eq!(
        gpu.download(&values).unwrap(),
        (0..44).map(|index| index ^ 3).collect::<Vec<_>>()
    );
}

#[test]
fn a_grid_too_large_to_number_is_refused() {
    let gpu = support::gpu();
    let kernels = visits(&gpu);
    let (visit, mut recorder) = (kernels.find("Visit").unwrap(), gpu.record().unwrap());
    let too_many_threads = kernels
        .dispatch(&visit)
        .threads(&mut recorder, [u32::MAX, 1, 1]);
    assert!(matches!(
        kernel_error(too_many_threads),
        KernelError::TooManyThreads { .. }
    ));
    let too_many_groups = kernels
        .dispatch(&visit)
        .groups(&mut recorder, [1 << 20, 1 << 20, 1]);
    assert!(matches!(
        kernel_error(too_many_groups),
        KernelError::TooManyGroups { .. }
    ));
}
