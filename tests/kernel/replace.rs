//! Replacing a shader while it is in use.

use fanout::kernel::{BindingFault, KernelError};

use crate::{fault, kernel_error, kernels, run_once, shader, support};

const OLD: &str = "
    #pragma kernel Step size(1)
    buffer Total { uint total[]; };
    uniform Idle { uint factor; };
    layout(push_constant) uniform Settings { uint amount; };
    void Step() { total[0] += amount; }";

/// Moves every binding and constant, and starts to use `factor`.
const NEW: &str = "
    #pragma kernel Added size(1)
    #pragma kernel Step size(2)
    uniform Idle { uint factor; };
    layout(set = 1, binding = 3) buffer Total { uint total[]; };
    layout(push_constant) uniform Settings { vec4 unused; uint amount; };
    void Added() {}
    void Step() { atomicAdd(total[0], amount * factor); }";

#[test]
fn a_frame_in_flight_keeps_the_old_code_and_the_next_runs_the_new_with_the_same_values() {
    let gpu = support::gpu();
    let (mut kernels, total) = (kernels(&gpu, OLD), gpu.buffer::<u32>(1).unwrap());
    let (step, amount) = (
        kernels.find("Step").unwrap(),
        kernels.handle("amount").unwrap(),
    );
    kernels.set("total", &total).unwrap();
    kernels.set("factor", 100).unwrap();
    kernels.set(&amount, 1).unwrap();
    let frame = |kernels: &fanout::Kernels| {
        let mut recorder = gpu.record().unwrap();
        kernels
            .dispatch(&step)
            .groups(&mut recorder, [1, 1, 1])
            .unwrap();
        let pending = recorder.read(&total).unwrap();
        (gpu.submit(recorder).unwrap(), pending)
    };
    let first = frame(&kernels);
    kernels.replace(&shader(NEW)).unwrap();
    let second = frame(&kernels);
    kernels.set(&amount, 10).unwrap();
    let third = frame(&kernels);
    drop((kernels, step));
    gpu.wait(&third.0).unwrap();
    assert_eq!(
        [first, second, third].map(|(_, pending)| pending.get().unwrap()[0]),
        [1, 201, 2201]
    );
}

#[test]
fn a_shader_that_cannot_take_over_leaves_the_old_one_running() {
    let gpu = support::gpu();
    let (mut kernels, total) = (kernels(&gpu, OLD), gpu.buffer::<u32>(1).unwrap());
    kernels.set("total", &total).unwrap();
    kernels.set("amount", 1).unwrap();
    kernels.find("Step").unwrap();
    let mut reload = |source: &str| {
        kernels.replace(&fanout::compile::source(
            "test.comp",
            &format!("#version 450\n{source}"),
        )?)
    };
    crate::assert_mentions(reload(&OLD.replace("+=", "+++=")), &["test.comp:7"]);
    assert!(matches!(
        kernel_error(reload(&OLD.replace("Step", "Stride"))),
        KernelError::UnknownKernel { .. }
    ));
    assert!(matches!(
        fault(reload(&OLD.replace("uint total", "uvec2 total")), "total"),
        BindingFault::Stride { .. }
    ));
    run_once(&gpu, &kernels, "Step").unwrap();
    assert_eq!(gpu.download(&total).unwrap(), [1]);
}

#[test]
fn of_several_kernels_that_are_gone_the_error_names_the_first_found() {
    let gpu = support::gpu_with(|builder| builder.threads(4));
    let names = Vec::from_iter((0..12).map(|number| format!("Pass{number}x")));
    let declare = |name| format!("#pragma kernel {name} function(Step)\n");
    let old = String::from_iter(names.iter().map(declare)) + "void Step() {}";
    let (old, new) = (kernels(&gpu, &old), shader(OLD));
    for first in ["Pass7x", "Pass2x", "Pass9x"] {
        let mut kernels = fanout::Kernels::new(&gpu, old.shader()).unwrap();
        kernels.find(first).unwrap();
        let variants = names.iter().map(|name| kernels.variant(name));
        kernels.find_all(variants).unwrap();
        crate::assert_mentions(kernels.replace(&new), &[first]);
    }
}
