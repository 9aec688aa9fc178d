//! Binding resources by name.

use fanout::kernel::{BindingFault, KernelError, Raw};

use crate::{fault, kernel_error, kernels, run_once, support};

const FILL: &str = "
    #pragma kernel Fill size(1)
    #pragma kernel Bump size(1)
    buffer Target { uint values[]; } target;
    layout(push_constant) uniform Settings { uint value; };
    void Fill() { target.values[0] = value; }
    void Bump() { target.values[0] += 1; }";

#[test]
fn two_dispatches_in_a_frame_each_see_their_own_bindings() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, FILL);
    let fill = kernels.find("Fill").unwrap();
    let buffers = [(); 4].map(|()| gpu.buffer::<u32>(1).unwrap());
    gpu.run(|recorder| {
        kernels.set("target", &buffers[0])?;
        kernels.set("value", 10)?;
        kernels.dispatch(&fill).groups(recorder, [1, 1, 1])?;
        kernels.set("target", &buffers[1])?;
        kernels.set("value", 20)?;
        kernels
            .dispatch(&fill)
            .with("target", &buffers[2])
            .with("value", 30)
            .groups(recorder, [1, 1, 1])?;
        kernels
            .dispatch(&fill)
            .with("target", &buffers[3])
            .groups(recorder, [1, 1, 1])?;
        kernels.dispatch(&fill).groups(recorder, [1, 1, 1])
    })
    .unwrap();
    assert_eq!(
        buffers.map(|buffer| gpu.download(&buffer).unwrap()[0]),
        [10, 20, 30, 20]
    );
}

/// A dispatch whose descriptors are as before takes a short way, which must miss no change.
#[test]
fn a_repeated_dispatch_sees_each_change_and_keeps_its_barrier() {
    let gpu = support::gpu();
    let source = "
        layout(local_size_x = 1) in;
        uniform Scale { uint scale; };
        buffer Total { uint total; };
        layout(push_constant) uniform Settings { uint amount; };
        void main() { atomicAdd(total, scale * amount); }";
    let mut kernels = kernels(&gpu, source);
    let main = kernels.find("main").unwrap();
    let totals = [(); 2].map(|()| gpu.buffer::<u32>(1).unwrap());
    kernels.set("total", &totals[0]).unwrap();
    kernels.set("scale", 1).unwrap();
    kernels.set("amount", 1).unwrap();
    let snapshot = kernels.clone();
    gpu.run(|recorder| {
        let twice = |recorder: &mut fanout::Recorder, kernels: &fanout::Kernels| {
            (1..=2).try_for_each(|groups| kernels.dispatch(&main).groups(recorder, [groups, 1, 1]))
        };
        let taken_back = recorder.labelled("taken back", |recorder| {
            twice(recorder, &kernels)?;
            kernels
                .dispatch(&main)
                .with("amount", -1)
                .groups(recorder, [1; 3])
        });
        assert!(taken_back.is_err());
        twice(recorder, &kernels)?;
        assert_eq!(recorder.barrier_count(), 1);
        kernels.set("amount", 10)?;
        twice(recorder, &kernels)?;
        kernels.set("scale", 10)?;
        twice(recorder, &kernels)?;
        recorder.flush()?;
        kernels
            .dispatch(&main)
            .with("amount", 100)
            .groups(recorder, [1; 3])?;
        kernels.set("total", &totals[1])?;
        twice(recorder, &kernels)?;
        twice(recorder, &snapshot)
    })
    .unwrap();
    assert_eq!(
        totals.map(|total| gpu.download(&total).unwrap()[0]),
        [1336, 300]
    );
}

#[test]
fn a_block_goes_by_its_variable_its_own_name_its_only_member_or_a_handle() {
    let gpu = support::gpu();
    let kernels = kernels(&gpu, FILL);
    let (bump, buffer) = (kernels.find("Bump").unwrap(), gpu.buffer::<u32>(1).unwrap());
    gpu.run(|recorder| {
        for name in ["target", "Target", "values"] {
            kernels
                .dispatch(&bump)
                .with(name, &buffer)
                .groups(recorder, [1, 1, 1])?;
            kernels
                .dispatch(&bump)
                .with(&kernels.handle(name)?, &buffer)
                .groups(recorder, [1, 1, 1])?;
        }
        Ok(())
    })
    .unwrap();
    assert_eq!(gpu.download(&buffer).unwrap(), [6]);
}

#[test]
fn a_clone_keeps_its_values_and_makes_no_pipeline() {
    let gpu = support::gpu();
    let (mut kernels, buffer) = (kernels(&gpu, FILL), gpu.buffer::<u32>(1).unwrap());
    let fill = kernels.find("Fill").unwrap();
    kernels.set("target", &buffer).unwrap();
    kernels.set("value", 1).unwrap();
    let (snapshot, created) = (kernels.clone(), gpu.usage().created);
    kernels.set("value", 2).unwrap();
    snapshot.find("Fill").unwrap();
    kernels.unbound().find("Fill").unwrap();
    assert_eq!(gpu.usage().created, created);
    run_once(&gpu, &snapshot, "Fill").unwrap();
    assert_eq!(gpu.download(&buffer).unwrap(), [1]);
    assert_eq!(
        fault(kernels.unbound().check_bound(&fill), "target"),
        BindingFault::Unset
    );
}

#[test]
fn a_name_that_no_kernel_uses_can_still_be_set() {
    let gpu = support::gpu();
    let source = "layout(local_size_x = 1) in; buffer Idle { uint idle[]; }; uniform Tuning { float gain; } tuning; void main() {}";
    let mut kernels = kernels(&gpu, source);
    kernels.set("idle", &gpu.buffer::<u32>(1).unwrap()).unwrap();
    kernels.set("tuning.gain", 1.0).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
}

#[test]
fn a_member_name_that_two_blocks_share_is_refused_as_ambiguous() {
    let gpu = support::gpu();
    let source = "layout(local_size_x = 1) in; buffer A { uint data[]; } a; buffer B { uint data[]; } b; void main() { a.data[0] = b.data[0]; }";
    let error = kernel_error(kernels(&gpu, source).handle("data"));
    assert!(matches!(error, KernelError::AmbiguousName { meanings, .. } if meanings == ["a", "b"]));
}

#[test]
fn kernels_may_declare_one_name_with_different_types() {
    let gpu = support::gpu();
    let source = "
        #pragma kernel Narrow size(1) define(Item = uint)
        #pragma kernel Wide size(1) define(Item = uvec2)
        buffer Items { Item items[]; };
        void Narrow() { items[0] = Item(1); }
        void Wide() { items[0] = Item(2); }";
    let (mut kernels, wide) = (kernels(&gpu, source), gpu.buffer::<[u32; 2]>(1).unwrap());
    kernels.set("items", &wide).unwrap();
    run_once(&gpu, &kernels, "Wide").unwrap();
    assert_eq!(gpu.download(&wide).unwrap(), [[2, 2]]);
    assert_eq!(
        fault(run_once(&gpu, &kernels, "Narrow"), "items"),
        BindingFault::Stride {
            stride: 4,
            element_size: 8
        }
    );
}

#[test]
fn two_views_of_one_binding_are_set_by_either_name_but_not_to_two_buffers() {
    let gpu = support::gpu();
    let source = "
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 0) buffer Pairs { uvec2 pairs[]; };
        void main() { pairs[1] = uvec2(words[0] + 1); }";
    let (mut kernels, pairs) = (
        kernels(&gpu, source),
        gpu.buffer_from(&[[4u32, 0], [0, 0]]).unwrap(),
    );
    kernels.set("pairs", &pairs).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    assert_eq!(gpu.download(&pairs).unwrap(), [[4, 0], [5, 5]]);
    kernels.set("words", &pairs.cast::<u32>().unwrap()).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    kernels
        .set("words", &gpu.buffer::<u32>(4).unwrap())
        .unwrap();
    crate::assert_mentions(
        run_once(&gpu, &kernels, "main"),
        &["`words`", "`pairs`", "same set and binding"],
    );
}

#[test]
fn a_raw_buffer_suits_any_stride_and_a_slice_shows_only_its_range() {
    let gpu = support::gpu();
    let source = "layout(local_size_x = 1) in; buffer Quads { uvec4 quads[]; }; void main() { quads[0] = uvec4(quads.length()); }";
    let (mut kernels, words) = (kernels(&gpu, source), gpu.buffer::<u32>(128).unwrap());
    kernels
        .set("quads", Raw(&words.slice(64..76).unwrap()))
        .unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    assert_eq!(gpu.download(&words).unwrap()[63..69], [0, 3, 3, 3, 3, 0]);
}

#[test]
fn a_steady_frame_creates_nothing() {
    let gpu = support::floor_gpu();
    let source = "
        #include <fanout/threads.glsl>
        layout(local_size_x = 1) in;
        uniform Settings { uint value; };
        buffer Target { uint target[]; };
        void main() { if (fanout_in_bounds() && gl_GlobalInvocationID.x == 0) target[0] = value; }";
    let mut kernels = kernels(&gpu, source);
    let (main, target) = (kernels.find("main").unwrap(), gpu.buffer::<u32>(1).unwrap());
    kernels.set("target", &target).unwrap();
    let frame = |value: u32| {
        gpu.run(|recorder| {
            kernels
                .dispatch(&main)
                .with("value", value)
                .threads(recorder, [65_536 + value, 1, 1])
        })
        .unwrap();
        gpu.usage().created
    };
    let warm = (0..4).map(frame).last();
    assert_eq!((4..8).map(frame).last(), warm);
    assert_eq!(gpu.download(&target).unwrap(), [7]);
}

#[test]
fn kernels_can_be_shared_between_threads() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(
        fanout::Kernels,
        fanout::Kernel,
        fanout::AppendBuffer<u32>,
        fanout::kernel::Blitter,
    )>();
    let gpu = support::gpu();
    let (gpu, kernels): (&fanout::Headless, _) = (&gpu, kernels(&gpu, FILL));
    let fill = |value: u32| {
        let target = gpu.buffer::<u32>(1)?;
        let fill = kernels.find("Fill")?;
        gpu.run(|recorder| {
            kernels
                .dispatch(&fill)
                .with("target", &target)
                .with("value", value)
                .groups(recorder, [1, 1, 1])
        })?;
        gpu.download(&target)
    };
    let results = std::thread::scope(|scope| {
        [1, 2, 3]
            .map(|value| scope.spawn(move || fill(value)))
            .map(|thread| thread.join().unwrap().unwrap())
    });
    assert_eq!(results, [[1], [2], [3]]);
}
