//! Push constants, uniform blocks and specialization constants.

use fanout::kernel::{BindingFault, Bytes, KernelError};

use crate::{fault, kernel_error, kernels, run_once, support};

#[test]
fn numbers_are_laid_out_with_the_padding_that_glsl_wants() {
    let gpu = support::gpu();
    for block in ["layout(push_constant) uniform", "uniform"] {
        let source = format!(
            "layout(local_size_x = 1) in;
            {block} Settings {{ bool flag; int shift; vec3 tint; mat3 turn; float weights[3]; }} settings;
            buffer Seen {{ float seen[]; }};
            void main() {{
                seen[0] = float(settings.flag); seen[1] = settings.shift; seen[2] = settings.tint.z;
                seen[3] = settings.turn[1][0]; seen[4] = settings.turn[2][2]; seen[5] = settings.weights[2];
            }}"
        );
        let (mut kernels, seen) = (kernels(&gpu, &source), gpu.buffer::<f32>(6).unwrap());
        kernels.set("seen", &seen).unwrap();
        kernels.set("flag", true).unwrap();
        kernels.set("settings.shift", -3i64).unwrap();
        kernels.set("tint", [0.25, 0.5, 0.75]).unwrap();
        kernels
            .set("turn", [[1f32, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]])
            .unwrap();
        kernels
            .set("weights", [10f32, 20.0, 30.0].as_slice())
            .unwrap();
        run_once(&gpu, &kernels, "main").unwrap();
        assert_eq!(
            gpu.download(&seen).unwrap(),
            [1.0, -3.0, 0.75, 4.0, 9.0, 30.0],
            "{block}"
        );
    }
}

const PAIR: &str = "
    #pragma kernel Both size(1)
    #pragma kernel First size(1)
    uniform Pair { uint first; float second; } pair;
    buffer Seen { float seen[]; };
    void Both() { seen[0] = pair.first + pair.second; }
    void First() { seen[0] = pair.first; }";

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Pair {
    first: u32,
    second: f32,
}

#[test]
fn a_uniform_block_takes_a_struct_its_members_or_a_buffer() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, PAIR);
    let both = kernels.find("Both").unwrap();
    let seen = [(); 3].map(|()| gpu.buffer::<f32>(1).unwrap());
    let buffer = gpu
        .buffer_from(&[Pair {
            first: 7,
            second: 0.125,
        }])
        .unwrap();
    kernels
        .set(
            "pair",
            Bytes(&Pair {
                first: 1,
                second: 0.5,
            }),
        )
        .unwrap();
    gpu.run(|recorder| {
        kernels
            .dispatch(&both)
            .with("seen", &seen[0])
            .with("first", 2)
            .groups(recorder, [1, 1, 1])?;
        kernels
            .dispatch(&both)
            .with("seen", &seen[1])
            .groups(recorder, [1, 1, 1])?;
        kernels
            .dispatch(&both)
            .with("seen", &seen[2])
            .with("Pair", &buffer)
            .groups(recorder, [1, 1, 1])
    })
    .unwrap();
    assert_eq!(
        seen.map(|seen| gpu.download(&seen).unwrap()[0]),
        [2.5, 1.5, 7.125]
    );
}

#[test]
fn a_constant_must_be_set_only_for_the_kernels_that_use_it() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, PAIR);
    kernels.set("seen", &gpu.buffer::<f32>(1).unwrap()).unwrap();
    assert_eq!(
        fault(run_once(&gpu, &kernels, "First"), "pair.first"),
        BindingFault::Unset
    );
    kernels.set("first", 1).unwrap();
    run_once(&gpu, &kernels, "First").unwrap();
    assert_eq!(
        fault(run_once(&gpu, &kernels, "Both"), "pair.second"),
        BindingFault::Unset
    );
}

#[test]
fn a_constant_of_the_wrong_type_or_size_is_refused_and_the_old_value_stays() {
    let gpu = support::gpu();
    let (mut kernels, seen) = (kernels(&gpu, PAIR), gpu.buffer::<f32>(1).unwrap());
    kernels.set("seen", &seen).unwrap();
    kernels.set("first", 5).unwrap();
    let wrong_type = |expected: &str, found: &str| BindingFault::WrongType {
        expected: expected.into(),
        found: found.into(),
    };
    assert_eq!(
        fault(kernels.set("first", 1f32), "first"),
        wrong_type("uint", "1 × f32")
    );
    assert_eq!(
        fault(kernels.set("first", [1u32, 2]), "first"),
        wrong_type("uint", "2 × u32")
    );
    assert_eq!(
        fault(kernels.set("second", 1), "second"),
        wrong_type("float", "1 × i32")
    );
    for result in [kernels.set("first", -1), kernels.set("first", 1u64 << 32)] {
        assert!(matches!(
            fault(result, "first"),
            BindingFault::OutOfRange { .. }
        ));
    }
    assert!(matches!(
        fault(kernels.set("second", 1e300), "second"),
        BindingFault::OutOfRange { .. }
    ));
    assert!(matches!(
        fault(kernels.set("first", &seen), "first"),
        BindingFault::WrongKind { .. }
    ));
    assert_eq!(
        fault(kernels.set("pair", Bytes(&[0u32; 3])), "pair"),
        BindingFault::Size {
            expected: 8,
            found: 12
        }
    );
    run_once(&gpu, &kernels, "First").unwrap();
    assert_eq!(gpu.download(&seen).unwrap(), [5.0]);
}

const SPECIALIZED: &str = "
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const float GAIN = 1.0;
    layout(constant_id = 2) const bool NEGATE = false;
    buffer Seen { float seen[]; };
    void main() { if (gl_GlobalInvocationID.x < seen.length()) seen[gl_GlobalInvocationID.x] = (NEGATE ? -GAIN : GAIN) * gl_WorkGroupSize.x; }";

#[test]
fn specialization_constants_choose_values_and_the_workgroup_size() {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.group_count = [3; 3])
    });
    let kernels = kernels(&gpu, SPECIALIZED);
    let chosen = kernels
        .variant("main")
        .constant_id(0, 4)
        .constant("GAIN", 2.5)
        .constant("NEGATE", true)
        .find()
        .unwrap();
    assert_eq!(chosen.workgroup_size(), [4, 1, 1]);
    for (kernel, threads, expected) in [
        (&kernels.find("main").unwrap(), 2, 1.0),
        (&chosen, 10, -10.0),
        (&chosen, 30, -10.0),
    ] {
        let seen = gpu.buffer::<f32>(threads).unwrap();
        gpu.run(|recorder| {
            kernels
                .dispatch(kernel)
                .with("seen", &seen)
                .threads(recorder, [threads as u32, 1, 1])
        })
        .unwrap();
        assert_eq!(gpu.download(&seen).unwrap(), vec![expected; threads]);
    }
}

#[test]
fn mistakes_with_specialization_constants_are_named() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, SPECIALIZED);
    let unknown = kernel_error(kernels.variant("main").constant("GIAN", 1.0).find());
    assert!(
        matches!(unknown, KernelError::UnknownName { valid, .. } if valid.contains(&"GAIN".to_owned()))
    );
    assert!(matches!(
        fault(kernels.variant("main").constant("GAIN", 1).find(), "GAIN"),
        BindingFault::WrongType { .. }
    ));
    assert_eq!(
        fault(kernels.set("GAIN", 1.0), "GAIN"),
        BindingFault::Specialization
    );
    for threads in [0, 1 << 20] {
        crate::assert_mentions(
            kernels.variant("main").constant_id(0, threads).find(),
            &["main", &threads.to_string()],
        );
    }
}

#[test]
fn variants_found_together_keep_their_order_and_give_the_first_error() {
    let gpu = support::gpu_with(|builder| builder.threads(4));
    let kernels = kernels(&gpu, "layout(local_size_x_id = 0) in; void main() {}");
    let sized = |size: u32| kernels.variant("main").constant_id(0, size);
    let found = kernels.find_all((1..=9).map(sized)).unwrap();
    assert!(
        found
            .iter()
            .map(|kernel| kernel.workgroup_size()[0])
            .eq(1..=9)
    );

    let variants = [
        sized(10),
        kernels.variant("Absent"),
        kernels.variant("Gone"),
    ];
    crate::assert_mentions(kernels.find_all(variants), &["Absent"]);
}
