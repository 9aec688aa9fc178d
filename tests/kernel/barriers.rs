//! Which dispatches wait for which.

use fanout::{Buffer, Headless, Kernels, Recorder};

use crate::{kernels, support};

const STEPS: &str = "
    #pragma kernel Double size(1)
    #pragma kernel Add size(1)
    buffer Source { uint source[]; };
    buffer Target { uint target[]; };
    void Double() { target[0] = 2 * source[0]; }
    void Add() { atomicAdd(target[0], source[0]); }";

struct Steps {
    kernels: Kernels,
    buffers: [Buffer<u32>; 3],
}

impl Steps {
    /// Three buffers that hold 1, 10 and 100, already on the device.
    fn new(gpu: &Headless) -> Self {
        let buffers = [1, 10, 100].map(|value| gpu.buffer_from(&[value]).unwrap());
        gpu.run(|recorder| buffers.iter().try_for_each(|buffer| recorder.keep(buffer)))
            .unwrap();
        Self {
            kernels: kernels(gpu, STEPS),
            buffers,
        }
    }

    fn step(
        &self,
        recorder: &mut Recorder,
        kernel: &str,
        [source, target]: [usize; 2],
        same_pass: bool,
    ) -> fanout::Result<()> {
        let kernel = self.kernels.find(kernel)?;
        let dispatch = self
            .kernels
            .dispatch(&kernel)
            .with("source", &self.buffers[source])
            .with("target", &self.buffers[target]);
        if same_pass {
            dispatch.same_pass()
        } else {
            dispatch
        }
        .groups(recorder, [1, 1, 1])
    }
}

/// The barriers between two steps, and what the buffers then hold.
fn two_steps(
    kernel: &str,
    first: [usize; 2],
    second: [usize; 2],
    same_pass: bool,
) -> (usize, [u32; 3]) {
    let gpu = support::gpu();
    let steps = Steps::new(&gpu);
    let barriers = gpu.run(|recorder| {
        steps.step(recorder, kernel, first, false)?;
        steps.step(recorder, kernel, second, same_pass)?;
        Ok(recorder.barrier_count())
    });
    (
        barriers.unwrap(),
        steps
            .buffers
            .each_ref()
            .map(|buffer| gpu.download(buffer).unwrap()[0]),
    )
}

#[test]
fn a_read_waits_for_the_write_before_it() {
    assert_eq!(two_steps("Double", [0, 1], [1, 2], false), (1, [1, 2, 4]));
}

#[test]
fn a_write_waits_for_the_read_before_it() {
    assert_eq!(
        two_steps("Double", [0, 1], [2, 0], false),
        (1, [200, 2, 100])
    );
}

#[test]
fn a_write_waits_for_the_write_before_it() {
    assert_eq!(
        two_steps("Double", [0, 1], [2, 1], false),
        (1, [1, 200, 100])
    );
}

#[test]
fn dispatches_that_share_only_what_they_read_do_not_wait_even_without_readonly() {
    assert_eq!(two_steps("Double", [0, 1], [0, 2], false), (0, [1, 2, 2]));
}

#[test]
fn atomics_wait_for_each_other_unless_they_share_a_pass() {
    assert_eq!(two_steps("Add", [0, 1], [2, 1], false), (1, [1, 111, 100]));
    assert_eq!(two_steps("Add", [0, 1], [2, 1], true), (0, [1, 111, 100]));
}
