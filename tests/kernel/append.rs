//! Append and consume buffers.

use fanout::kernel::{AppendCount, BindingFault, KernelError};
use fanout::{AppendBuffer, Headless, Kernels, Recorder};

use crate::{fault, kernel_error, kernels, support};

const LIST: &str = "
    #include <fanout/append.glsl>
    #include <fanout/threads.glsl>
    #pragma kernel Append size(64)
    #pragma kernel Consume size(64)
    #pragma kernel Sum size(4)
    FANOUT_APPEND_BUFFER(uint, list)
    buffer Tally { uint granted, refused, sum; } tally;
    void count(bool is_granted, uint item) {
        if (is_granted) { atomicAdd(tally.granted, 1); atomicAdd(tally.sum, item); }
        else atomicAdd(tally.refused, 1);
    }
    void Append() { if (fanout_in_bounds()) count(list_append(gl_GlobalInvocationID.x), 0); }
    void Consume() {
        if (!fanout_in_bounds()) return;
        uint item = 0;
        bool is_granted = list_consume(item);
        count(is_granted, item);
    }
    void Sum() {
        bool has_item = gl_GlobalInvocationID.x < list_count();
        count(fanout_in_bounds(), has_item ? list_items[gl_GlobalInvocationID.x] : 1000000);
    }";

struct List {
    kernels: Kernels,
    list: AppendBuffer<u32>,
    tally: fanout::Buffer<u32>,
}

impl List {
    fn new(gpu: &Headless, capacity: usize) -> Self {
        let (list, tally) = (
            AppendBuffer::new(gpu, capacity).unwrap(),
            gpu.buffer(3).unwrap(),
        );
        let mut kernels = kernels(gpu, LIST);
        kernels.set("list", &list).unwrap();
        kernels.set("tally", &tally).unwrap();
        Self {
            kernels,
            list,
            tally,
        }
    }

    fn run(&self, recorder: &mut Recorder, kernel: &str, threads: u32) -> fanout::Result<()> {
        self.kernels
            .dispatch(&self.kernels.find(kernel)?)
            .threads(recorder, [threads, 1, 1])
    }

    fn count(&self, gpu: &Headless) -> (usize, u64, u64) {
        let AppendCount {
            count,
            overflows,
            underflows,
        } = gpu
            .run(|recorder| self.list.read_count(recorder))
            .unwrap()
            .get()
            .unwrap();
        (count, overflows, underflows)
    }
}

#[test]
fn an_append_past_capacity_is_refused_reported_and_left_out_of_indirect_counts() {
    let gpu = support::gpu();
    let list = List::new(&gpu, 100);
    let arguments = gpu.buffer::<u32>(11).unwrap();
    let pending = gpu.run(|recorder| {
        list.run(recorder, "Append", 101)?;
        list.list
            .write_dispatch_arguments(recorder, 1, &arguments)?;
        list.list
            .write_dispatch_arguments(recorder, 64, &arguments.slice(3..)?)?;
        list.list
            .write_draw_arguments(recorder, 6, &arguments.slice(6..)?)?;
        recorder.copy(list.list.counter(), &arguments.slice(10..)?)?;
        list.list.read(recorder)
    });
    let mut appended = pending.unwrap().get().unwrap();
    appended.items.sort_unstable();
    appended.items.dedup();
    assert_eq!((appended.items.len(), appended.overflows), (100, 1));
    assert_eq!(gpu.download(&list.tally).unwrap(), [100, 1, 0]);
    assert_eq!(
        gpu.download(&arguments).unwrap(),
        [100, 1, 1, 2, 1, 1, 6, 100, 0, 0, 100]
    );
}

#[test]
fn a_consume_from_an_empty_buffer_is_told_so_and_leaves_the_count_at_zero() {
    let gpu = support::gpu();
    let list = List::new(&gpu, 8);
    gpu.run(|recorder| {
        list.list.write(recorder, &[1, 20, 300])?;
        list.run(recorder, "Consume", 5)
    })
    .unwrap();
    assert_eq!(gpu.download(&list.tally).unwrap(), [3, 2, 321]);
    assert_eq!(list.count(&gpu), (0, 0, 2));
}

#[test]
fn counts_stay_exact_when_many_groups_contend_for_the_last_places() {
    let gpu = support::floor_gpu();
    let list = List::new(&gpu, 30_001);
    gpu.run(|recorder| list.run(recorder, "Append", 100_000))
        .unwrap();
    assert_eq!(list.count(&gpu), (30_001, 69_999, 0));
    let sum = gpu
        .download(list.list.items())
        .unwrap()
        .into_iter()
        .fold(0, u32::wrapping_add);
    gpu.run(|recorder| list.run(recorder, "Consume", 50_000))
        .unwrap();
    assert_eq!(list.count(&gpu), (0, 69_999, 19_999));
    assert_eq!(gpu.download(&list.tally).unwrap(), [60_002, 89_998, sum]);
    gpu.run(|recorder| list.list.reset(recorder)).unwrap();
    assert_eq!(list.count(&gpu), (0, 0, 0));
}

#[test]
fn the_count_of_refusals_carries_past_32_bits() {
    let gpu = support::gpu();
    let source = "
        #include <fanout/append.glsl>
        #pragma kernel Age size(1)
        #pragma kernel Append size(5)
        FANOUT_APPEND_BUFFER(uint, list)
        void Age() { fanout_header_list.overflows[0] = 0xfffffffeu; }
        void Append() { list_append(1); }";
    let (mut kernels, list) = (
        kernels(&gpu, source),
        AppendBuffer::<u32>::new(&gpu, 0).unwrap(),
    );
    kernels.set("list", &list).unwrap();
    crate::run_once(&gpu, &kernels, "Age").unwrap();
    crate::run_once(&gpu, &kernels, "Append").unwrap();
    let count = gpu
        .run(|recorder| list.read_count(recorder))
        .unwrap()
        .get()
        .unwrap();
    assert_eq!((count.count, count.overflows), (0, (1 << 32) + 3));
}

#[test]
fn a_thread_runs_for_each_item_without_a_readback_even_above_the_group_limit() {
    for limit in [65_535, 6] {
        let gpu = support::gpu_with(|builder| {
            builder.lower(move |capabilities| capabilities.limits.group_count = [limit; 3])
        });
        let list = List::new(&gpu, 120);
        let sum = list.kernels.find("Sum").unwrap();
        for count in [0, 3, 101, 120] {
            gpu.run(|recorder| {
                recorder.fill(&list.tally, 0)?;
                list.list.write(recorder, &(0..count).collect::<Vec<_>>())?;
                list.kernels
                    .dispatch(&sum)
                    .threads_from(recorder, &list.list)
            })
            .unwrap();
            let spare = count.next_multiple_of(4) - count;
            assert_eq!(
                gpu.download(&list.tally).unwrap(),
                [count, spare, (0..count).sum()],
                "{count} under {limit}"
            );
        }
    }
}

#[test]
fn mistakes_with_an_append_buffer_are_named_and_record_nothing() {
    let gpu = support::floor_gpu();
    let List {
        mut kernels,
        list,
        tally,
    } = List::new(&gpu, 70_000);
    let mut recorder = gpu.record().unwrap();
    let above_capacity = KernelError::CountAboveCapacity {
        count: 70_001,
        capacity: 70_000,
    };
    assert_eq!(
        kernel_error(list.set_count(&mut recorder, 70_001)),
        above_capacity
    );
    let too_short = KernelError::ArgumentsTooShort {
        needed: 4,
        found: 3,
    };
    assert_eq!(
        kernel_error(list.write_draw_arguments(&mut recorder, 3, &tally)),
        too_short
    );
    for items_per_group in [0, 1] {
        let error =
            kernel_error(list.write_dispatch_arguments(&mut recorder, items_per_group, &tally));
        assert!(matches!(
            error,
            KernelError::ArgumentsAboveLimit { limit: 65_535, .. }
        ));
    }
    let unbound = kernels
        .unbound()
        .dispatch(&kernels.find("Sum").unwrap())
        .threads_from(&mut recorder, &list);
    assert_eq!(fault(unbound, "list"), BindingFault::Unset);
    assert!(recorder.planned().is_empty());

    let too_large = AppendBuffer::<u32>::new(&gpu, usize::MAX);
    assert!(matches!(
        kernel_error(too_large),
        KernelError::CapacityTooLarge {
            limit: 33_554_368,
            ..
        }
    ));
    let wide = AppendBuffer::<[u32; 2]>::new(&gpu, 4).unwrap();
    assert_eq!(
        fault(kernels.set("list", &wide), "list"),
        BindingFault::Stride {
            stride: 4,
            element_size: 8
        }
    );
    assert!(matches!(
        fault(kernels.set("list", list.items()), "list"),
        BindingFault::WrongKind { .. }
    ));
    assert!(matches!(
        fault(kernels.set("tally", &list), "tally"),
        BindingFault::WrongKind { .. }
    ));
}
