//! Descriptor arrays, the host's own descriptor sets, and buffer references.

use fanout::kernel::BindingFault;
use fanout::{Buffer, Headless};

use crate::support::host_set::HostSet;
use crate::{assert_mentions, fault, kernels, run_once, support};

fn buffers(gpu: &Headless, values: &[u32]) -> Vec<Buffer<u32>> {
    values
        .iter()
        .map(|&value| gpu.buffer_from(&[value]).unwrap())
        .collect()
}

#[test]
fn an_array_of_descriptors_takes_a_slice_of_its_length() {
    let gpu = support::gpu();
    let source = "layout(local_size_x = 1) in; buffer Cell { uint value; } cells[3]; void main() { cells[2].value = cells[0].value + cells[1].value; }";
    let (mut kernels, cells) = (kernels(&gpu, source), buffers(&gpu, &[1, 20, 0]));
    kernels.set("cells", cells.as_slice()).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    assert_eq!(gpu.download(&cells[2]).unwrap(), [21]);
    kernels.set("cells", &cells[..2]).unwrap();
    assert_eq!(
        fault(run_once(&gpu, &kernels, "main"), "cells"),
        BindingFault::ArrayLength {
            expected: 3,
            found: 2
        }
    );
}

#[test]
fn an_unsized_array_takes_the_length_that_is_set_or_names_the_missing_feature() {
    let gpu = support::gpu();
    let source = "
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 1) in;
        buffer Cell { uint value; } cells[];
        layout(push_constant) uniform Settings { uint last; };
        void main() { cells[last].value += cells[0].value; }";
    let (mut kernels, cells) = (kernels(&gpu, source), buffers(&gpu, &[1, 20, 300]));
    if !gpu.capabilities().features.descriptor_indexing {
        return assert_mentions(kernels.find("main"), &["main", "descriptor_indexing"]);
    }
    for last in [1, 2] {
        kernels.set("cells", &cells[..=last]).unwrap();
        kernels.set("last", last).unwrap();
        run_once(&gpu, &kernels, "main").unwrap();
    }
    assert_eq!(
        [1, 2].map(|index| gpu.download(&cells[index]).unwrap()[0]),
        [21, 301]
    );
}

#[test]
fn a_buffer_reference_is_set_from_a_buffer_and_is_ordered_against_its_neighbours() {
    let gpu = support::gpu();
    let source = "
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 1) in;
        layout(buffer_reference) buffer Words { uint words[]; };
        layout(push_constant) uniform Settings { Words source, target; };
        void main() { target.words[0] = 2 * source.words[0]; }";
    let (mut kernels, cells) = (kernels(&gpu, source), buffers(&gpu, &[0, 0]));
    if !gpu.capabilities().features.buffer_device_address {
        return assert_mentions(kernels.find("main"), &["main", "buffer_device_address"]);
    }
    let main = kernels.find("main").unwrap();
    let (pending, barriers) = gpu
        .run(|recorder| {
            // The first source is dropped at once: the frame must initialise it and keep it.
            kernels
                .dispatch(&main)
                .with("source", &fanout::Gpu::buffer_from(&gpu, &[3u32])?)
                .with("target", &cells[0])
                .groups(recorder, [1; 3])?;
            kernels
                .dispatch(&main)
                .with("source", cells[0].device_address()?)
                .with("target", &cells[1])
                .groups(recorder, [1; 3])?;
            Ok((recorder.read(&cells[1])?, recorder.barrier_count()))
        })
        .unwrap();
    assert_eq!((pending.get().unwrap(), barriers), (vec![12], 2));
    let wide = gpu.buffer::<u64>(1).unwrap();
    assert_eq!(
        fault(kernels.set("source", &wide), "source"),
        BindingFault::Stride {
            stride: 4,
            element_size: 8
        }
    );
}

/// A descriptor set as a renderer would make it, with an array of storage buffers at binding 0.
/// The library's own block for the true size is declared in set 0, and has to make way.
#[test]
fn the_hosts_set_serves_beside_named_bindings_and_what_it_hides_is_still_ordered() {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.group_count = [2; 3])
    });
    let source = "
        #include <fanout/threads.glsl>
        #pragma kernel Hidden size(2)
        #pragma kernel Named size(1)
        layout(set = 0, binding = 0) buffer Cell { uint value; } heap[2];
        layout(set = 1, binding = 0) buffer Amount { uint amount; };
        void Hidden() { if (fanout_in_bounds()) atomicAdd(heap[1].value, amount); }
        void Named() { amount *= 10; }";
    let cells = buffers(&gpu, &[0, 100, 3]);
    let host = HostSet::new(&gpu, &cells[..2]);
    let mut kernels = kernels(&gpu, source);
    kernels.set("amount", &cells[2]).unwrap();
    // SAFETY: the layout matches set 0, and `host` outlives the kernels and the frame.
    unsafe { kernels.set_host_set(0, host.layout, host.set) }.unwrap();
    let (hidden, named) = (
        kernels.find("Hidden").unwrap(),
        kernels.find("Named").unwrap(),
    );
    let barriers = gpu.run(|recorder| {
        cells.iter().try_for_each(|cell| recorder.keep(cell))?;
        kernels.dispatch(&hidden).threads(recorder, [7, 1, 1])?;
        kernels
            .dispatch(&named)
            .with("amount", &cells[1])
            .groups(recorder, [1; 3])?;
        Ok(recorder.barrier_count())
    });
    assert_eq!(
        (gpu.download(&cells[1]).unwrap(), barriers.unwrap()),
        (vec![1210], 1)
    );
    assert_eq!(
        fault(kernels.set("heap", &cells[..2]), "heap"),
        BindingFault::InHostSet { set: 0 }
    );
    assert_mentions(
        kernels
            .unbound()
            .dispatch(&hidden)
            .with("amount", &cells[2])
            .groups(&mut gpu.record().unwrap(), [1; 3]),
        &["set = 0"],
    );
}
