//! Mistakes, and what is said about them.

use fanout::gpu::{Format, ImageDesc};
use fanout::kernel::{BindingFault, KernelError};

use crate::{assert_mentions, fault, kernel_error, kernels, support};

const MOVE: &str = "
    #include <fanout/threads.glsl>
    #pragma kernel Move size(8)
    #pragma kernel Draw size(8)
    buffer Positions { vec3 positions[]; };
    buffer Bounds { vec4 low, high; } bounds;
    layout(rgba8) uniform image2D canvas;
    layout(push_constant) uniform Settings { float speed; };
    void Move() { if (fanout_in_bounds()) positions[gl_GlobalInvocationID.x] += speed; }
    void Draw() { imageStore(canvas, ivec2(0), bounds.high); }";

#[test]
fn an_unknown_kernel_lists_the_kernels() {
    let gpu = support::gpu();
    let error = kernel_error(kernels(&gpu, MOVE).find("Mov"));
    assert_eq!(
        error.to_string(),
        "test.comp has no kernel `Mov`; it has `Move`, `Draw`"
    );
}

#[test]
fn an_unknown_name_lists_the_users_names() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, MOVE);
    let error = kernel_error(kernels.set("sped", 1.0));
    assert_eq!(
        error.to_string(),
        "test.comp has nothing named `sped`; it has `bounds`, `canvas`, `positions`, `speed`"
    );
    assert_mentions(kernels.set("high", [0.0; 4]), &["`high`", "`bounds`"]);
    assert!(kernels.has("speed") && !kernels.has("sped"));
}

#[test]
fn a_buffer_of_three_floats_does_not_suit_an_array_of_vec3() {
    let gpu = support::gpu();
    let error =
        kernel_error(kernels(&gpu, MOVE).set("positions", &gpu.buffer::<[f32; 3]>(4).unwrap()));
    assert_eq!(
        error.to_string(),
        "kernel `Move` of test.comp: `positions` has elements 16 bytes apart, but the buffer's elements are 12 bytes each"
    );
}

#[test]
fn a_value_of_the_wrong_kind_size_format_or_shape_is_refused() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, MOVE);
    let image = |desc: ImageDesc| gpu.image(&desc).unwrap();
    let (buffer, floats) = (
        gpu.buffer::<f32>(7).unwrap(),
        image(ImageDesc::new_2d(Format::R32_SFLOAT, 2, 2)),
    );
    let wrong_kind = |expected, found| BindingFault::WrongKind { expected, found };
    assert_eq!(
        fault(kernels.set("canvas", &buffer), "canvas"),
        wrong_kind("an image", "a buffer")
    );
    assert_eq!(
        fault(kernels.set("positions", &floats), "positions"),
        wrong_kind("a buffer", "an image")
    );
    assert_eq!(
        fault(kernels.set("positions", 1.0), "positions"),
        wrong_kind("a buffer", "numbers")
    );
    assert_eq!(
        fault(kernels.set("bounds", &buffer), "bounds"),
        BindingFault::BufferTooSmall {
            needed: 32,
            found: 28
        }
    );
    assert_mentions(
        kernels.set("canvas", &floats),
        &["`Draw`", "`canvas`", "rgba8", "R32_SFLOAT"],
    );
    let volume = image(ImageDesc::new_3d(Format::R8G8B8A8_UNORM, 2, 2, 2));
    assert_eq!(
        fault(kernels.set("canvas", &volume), "canvas"),
        BindingFault::Shape {
            expected: "2D",
            found: "3D"
        }
    );
}

#[test]
fn a_dispatch_that_fails_names_kernel_and_binding_and_records_nothing() {
    let gpu = support::floor_gpu();
    let mut kernels = kernels(&gpu, MOVE);
    kernels.set("speed", 1.0).unwrap();
    let (kernel, positions) = (
        kernels.find("Move").unwrap(),
        gpu.buffer::<[f32; 4]>(32).unwrap(),
    );
    let (misaligned, words) = (positions.slice(1..).unwrap(), gpu.buffer::<u32>(4).unwrap());
    let mut recorder = gpu.record().unwrap();
    let dispatch = || kernels.dispatch(&kernel);
    assert_mentions(
        dispatch().groups(&mut recorder, [1; 3]),
        &["Move", "`positions`", "not been set"],
    );
    assert_mentions(
        dispatch()
            .with("positions", &misaligned)
            .groups(&mut recorder, [1; 3]),
        &["Move", "positions", "16", "256"],
    );
    assert_mentions(
        dispatch()
            .with("positions", &words)
            .groups(&mut recorder, [1; 3]),
        &["Move", "`positions`", "16", "4"],
    );
    assert_mentions(
        dispatch()
            .with("positions", &positions)
            .with("sped", 1.0)
            .groups(&mut recorder, [1; 3]),
        &["`sped`", "`speed`"],
    );
    assert_mentions(
        dispatch()
            .with("positions", &positions)
            .indirect(&mut recorder, &words.slice(2..).unwrap()),
        &["Move"],
    );
    assert!(recorder.planned().is_empty());
}

#[test]
fn a_kernel_above_the_devices_limits_is_refused_and_its_neighbours_still_run() {
    let gpu = support::floor_gpu();
    let source = "
        #pragma kernel Wide size(16, 16)
        #pragma kernel Greedy size(1)
        #pragma kernel Modest size(1)
        buffer Words { uint words[]; };
        shared uint staged[5000];
        void Wide() {}
        void Greedy() { staged[words[0]] = 1; words[1] = staged[words[2]]; }
        void Modest() {}";
    let (kernels, created) = (kernels(&gpu, source), gpu.usage().created);
    assert_mentions(kernels.check_device("Wide"), &["Wide", "256", "128"]);
    assert_mentions(kernels.find("Wide"), &["Wide", "256", "128"]);
    assert_mentions(kernels.find("Greedy"), &["Greedy", "20000", "16384"]);
    assert_mentions(
        kernels.variant("Modest").full_subgroups().check_device(),
        &["Modest"],
    );
    kernels.check_device("Modest").unwrap();
    assert_eq!(gpu.usage().created, created);
    crate::run_once(&gpu, &kernels, "Modest").unwrap();
}

#[test]
fn a_huge_block_of_constants_is_refused_before_memory_is_taken_for_it() {
    let gpu = support::floor_gpu();
    let source = "layout(local_size_x = 1) in; uniform Table { vec4 table[100000000]; }; buffer Out { vec4 seen; }; void main() { seen = table[7]; }";
    let result = fanout::Kernels::new(&gpu, &crate::shader(source));
    assert!(matches!(
        fault(result, "Table"),
        BindingFault::BlockTooLarge {
            bytes: 1_600_000_000,
            ..
        }
    ));
}

#[test]
fn a_kernel_of_another_shader_is_refused() {
    let gpu = support::gpu();
    let foreign = kernels(&gpu, MOVE).find("Move").unwrap();
    assert!(matches!(
        kernel_error(kernels(&gpu, MOVE).check_bound(&foreign)),
        KernelError::ForeignKernel { .. }
    ));
}
